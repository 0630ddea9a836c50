// Sums over the GROUP invocations of a workgroup, of a type that is defined as `Term`.

// Sums are taken within a team, and then over the teams.
const uint TEAM = 16u;

shared Term terms[GROUP], team_sums[GROUP / TEAM];

struct Sums {
    // Of the terms of earlier invocations, and of all.
    Term earlier, total;
};

// Every invocation must call it. One call may follow another with no barrier between them.
Sums prefix_sum(Term term) {
    uint lane = gl_LocalInvocationID.x, team = lane / TEAM;
    terms[lane] = term;
    SHARED_BARRIER();
    Sums sums = Sums(Term(0u), Term(0u));
    UNROLL for (uint other = 0u; other < TEAM - 1u; ++other) {
        sums.earlier += other < lane % TEAM ? terms[team * TEAM + other] : Term(0u);
    }
    if (lane % TEAM == TEAM - 1u) team_sums[team] = sums.earlier + term;
    SHARED_BARRIER();
    UNROLL for (uint other = 0u; other < GROUP / TEAM; ++other) {
        sums.earlier += team_sums[other] * uint(other < team);
        sums.total += team_sums[other];
    }
    return sums;
}
