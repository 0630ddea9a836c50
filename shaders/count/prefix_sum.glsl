// Sums over the GROUP invocations of a workgroup, of a type that is defined as `Term`.
#include "loops.glsl"

// Unrolled, a loop has all its terms in registers at once, which is too many if they are wide.
#ifdef WIDE_TERMS
#define FOR_TERMS FOR_ROLLED
#else
#define FOR_TERMS FOR_UNROLLED
#endif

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
    FOR_TERMS(other, int(TEAM) - 1) {
        sums.earlier += uint(other) < lane % TEAM ? terms[team * TEAM + uint(other)] : Term(0u);
    }
    if (lane % TEAM == TEAM - 1u) team_sums[team] = sums.earlier + term;
    SHARED_BARRIER();
    FOR_TERMS(other, int(GROUP / TEAM)) {
        sums.earlier += team_sums[other] * uint(uint(other) < team);
        sums.total += team_sums[other];
    }
    return sums;
}
