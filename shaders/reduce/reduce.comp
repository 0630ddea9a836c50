#version 310 es
// One result for each line, or for each slice of it. A member takes TURNS cells in a round, so that
// their loads are in flight together, and the members of a team then combine their states in a
// tree.
#include "cells.glsl"
#define RESULT_SHAPE KEPT
#include "results.glsl"

#if SHARED_WORDS
// For the members' states, and afterwards for the results that are relayed.
shared uint shared_words[SHARED_WORDS];
#endif

void take_cell(Member member, uint number, inout State states[LINES]) {
    Cell cell = load_cell(member, number);
    UNROLL for (int i = 0; i < SPAN; ++i) {
        states[line_of(i)] = combined(states[line_of(i)], state_at(cell, i));
    }
}

void take_round(Member member, uint first, inout State states[LINES]) {
    // Floats start afresh, so that few roundings lie between an element and the total.
    State own[LINES];
    UNROLL for (int i = 0; i < LINES; ++i) own[i] = IN_FLOATS == 1 ? NO_STATE : states[i];
    UNROLL for (int i = 0; i < TURNS; ++i) take_cell(member, first + uint(i) * p.members, own);
    UNROLL for (int i = 0; i < LINES; ++i) {
        states[i] = IN_FLOATS == 1 ? combined(states[i], own[i]) : own[i];
    }
}

#if IN_TEAMS
// Leaves the team's states with its first member. A member hands its own on once, so no word is
// written twice.
void combine_team(Member member, inout State states[LINES]) {
    const int WORDS = STATE_BYTES / 4;
    for (int level = findMSB(p.members - 1u); level >= 0; --level) {
        if (member.rank >> level == 1u) {
            UNROLL for (int i = 0; i < LINES * WORDS; ++i) {
                uint word = as_vector(states[i / WORDS])[i % WORDS];
                shared_words[uint(i * GROUP_SIZE) + gl_LocalInvocationIndex] = word;
            }
        }
        SHARED_BARRIER();
        uint other = member.rank + (1u << level);
        if (member.rank >> level == 0u && other < p.members) {
            UNROLL for (int line = 0; line < LINES; ++line) {
                uvec4 words = uvec4(0u);
                UNROLL for (int i = 0; i < WORDS; ++i) {
                    uint first = uint((line * WORDS + i) * GROUP_SIZE);
                    words[i] = shared_words[first + teammate(member, other)];
                }
                states[line] = combined(states[line], State(words));
            }
        }
    }
}
#endif

#if RELAYED
// The results of a workgroup follow one another. They pass through shared memory, so that
// neighbouring invocations store neighbouring units, and only the two ends can need atomics.
void relay_results(Member member, uint slice_start, State states[LINES]) {
    const uint BYTES = uint(DEST_BYTES), UNIT = uint(DEST_UNIT_BYTES), WORDS = UNIT / 4u;
    uint next_team = member.first_team + p.group_teams;
    uint start = place_of_team(member.first_team).marks.x;
    uint end = p.marks.x + p.lines * BYTES;
    uint stop = mix(end, place_of_team(next_team).marks.x, next_team < p.teams);
    uint count = (stop - start) / BYTES, own = uint(int(member.place.marks.x - start) / DEST_BYTES);
    if (IN_TEAMS == 1) SHARED_BARRIER();
    if (member.rank == 0u && !member.is_spare) {
        UNROLL for (int line = 0; line < LINES; ++line) {
            uvec4 bits = stored_bits(states[line]);
            if (coordinates_of(line, KEPT).z < member.excess) continue;
            UNROLL for (uint i = 0u; i < WORDS; ++i) {
                shared_words[spread((own + uint(line)) * WORDS + i)] = bits[i];
            }
        }
    }
    SHARED_BARRIER();
    uint lead = (slice_start + start) % UNIT / BYTES, first = (slice_start + start) / UNIT;
    uint units = ((lead + count) * BYTES + UNIT - 1u) / UNIT;
    for (uint unit = gl_LocalInvocationIndex; unit < units; unit += uint(GROUP_SIZE)) {
#if DEST_BYTES < 4
        uint word = 0u, mask = 0u;
        UNROLL for (uint i = 0u; i < 4u / BYTES; ++i) {
            uint result = unit * (4u / BYTES) + i - lead;
            word |= shared_words[spread(min(result, count - 1u))] << 8u * BYTES * i;
            mask |= mix(0u, DEST_MASK << 8u * BYTES * i, result < count);
        }
        STORE_WORD(dest[first + unit], word, mask)
#else
        uvec4 words = uvec4(0u);
        UNROLL for (uint i = 0u; i < WORDS; ++i) words[i] = shared_words[spread(unit * WORDS + i)];
        dest[first + unit] = DEST_UNIT(words);
#endif
    }
}
#endif

void main() {
    Member member = own_member();
    State states[LINES];
    UNROLL for (int i = 0; i < LINES; ++i) states[i] = NO_STATE;

    uint number = member.is_spare ? member.stop : member.start + member.rank;
    for (; number + uint(TURNS - 1) * p.members < member.stop; number += uint(TURNS) * p.members) {
        take_round(member, number, states);
    }
#if TURNS > 1
    for (; number < member.stop; number += p.members) take_cell(member, number, states);
#endif
#if IN_TEAMS
    combine_team(member, states);
#endif

    uint slice_start = member.slice * p.lines * uint(DEST_BYTES);
#if RELAYED
    relay_results(member, slice_start, states);
#else
    member.place.marks.x += slice_start;
    if (member.rank == 0u && !member.is_spare) store_results(member.place, member.excess, states);
#endif
}
