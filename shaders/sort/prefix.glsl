// Sums over a workgroup, in two rounds: within squads of invocations, and then across them.

const uint SQUAD = GROUP_SIZE < 256 ? 8u : 16u, SQUADS = uint(GROUP_SIZE) / SQUAD;

shared uint parts[GROUP_SIZE], squad_parts[SQUADS];

// The sum of the earlier invocations' values, and of all. Every invocation must call it.
uint sum_before(uint value, out uint total) {
    uint squad = LOCAL / SQUAD, rank = LOCAL % SQUAD, before = 0u;
    parts[LOCAL] = value;
    SHARED_BARRIER();
    UNROLL for (uint i = 0u; i < SQUAD - 1u; i++) {
        before += mix(0u, parts[squad * SQUAD + i], i < rank);
    }
    if (rank == SQUAD - 1u) squad_parts[squad] = before + value;
    SHARED_BARRIER();
    total = 0u;
    UNROLL for (uint i = 0u; i < SQUADS; i++) {
        before += mix(0u, total, i == squad);
        total += squad_parts[i];
    }
    return before;
}

uint sum_before(uint value) {
    uint total;
    return sum_before(value, total);
}
