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

void take_cell(Cell cell, bool is_repeat, inout State states[LINES]) {
    prepare_cell(cell);
    State own[LINES];
    UNROLL for (int i = 0; i < LINES; ++i) own[i] = states[i];
    UNROLL for (int i = 0; i < SPAN; ++i) {
        own[line_of(i)] = combined(own[line_of(i)], state_at(cell, i));
    }
    bool counts = IS_IDEMPOTENT || !is_repeat;
    UNROLL for (int i = 0; i < LINES; ++i) states[i] = counts ? own[i] : states[i];
}

// In the last round, a cell past the end repeats the last, so that the loads need no branch.
void take_round(Member member, uint first, bool is_last, inout State states[LINES]) {
    Cell cells[TURNS];
    UNROLL for (int i = 0; i < TURNS; ++i) {
        uint number = first + uint(i) * p.members;
        cells[i] = load_cell(member, is_last ? min(number, member.stop - 1u) : number);
    }
    // Floats start afresh, so that few roundings lie between an element and the total.
    State own[LINES];
    UNROLL for (int i = 0; i < LINES; ++i) own[i] = IN_FLOATS == 1 ? NO_STATE : states[i];
    UNROLL for (int i = 0; i < TURNS; ++i) {
        take_cell(cells[i], is_last && i > 0 && first + uint(i) * p.members >= member.stop, own);
    }
    UNROLL for (int i = 0; i < LINES; ++i) {
        states[i] = IN_FLOATS == 1 ? combined(states[i], own[i]) : own[i];
    }
}

#if IN_TEAMS
// Leaves the team's states with its first member. A member hands its own on once, so no word is
// written twice.
void combine_team(Member member, inout State states[LINES]) {
    const int STATE_WORDS = STATE_BYTES / 4;
    for (int level = findMSB(p.members - 1u); level >= 0; --level) {
        if (member.rank >> level == 1u) {
            UNROLL for (int i = 0; i < LINES * STATE_WORDS; ++i) {
                uint word = as_vector(states[i / STATE_WORDS])[i % STATE_WORDS];
                shared_words[uint(i * GROUP_SIZE) + gl_LocalInvocationIndex] = word;
            }
        }
        SHARED_BARRIER();
        uint other = member.rank + (1u << level);
        if (member.rank >> level == 0u && other < p.members) {
            UNROLL for (int line = 0; line < LINES; ++line) {
                uvec4 words = uvec4(0u);
                UNROLL for (int i = 0; i < STATE_WORDS; ++i) {
                    uint first = uint((line * STATE_WORDS + i) * GROUP_SIZE);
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
    const uint BYTES = uint(DEST_BYTES), UNIT = uint(DEST_UNIT_BYTES), EACH = UNIT / 4u;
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
            UNROLL for (uint i = 0u; i < EACH; ++i) {
                shared_words[spread((own + uint(line)) * EACH + i)] = bits[i];
            }
        }
    }
    SHARED_BARRIER();
    uint lead = (slice_start + start) % UNIT / BYTES, first = (slice_start + start) / UNIT;
    uint units = ((lead + count) * BYTES + UNIT - 1u) / UNIT;
    // Its turns are known when compiling, so that each costs only a test, a load and a store.
    const uint GROUP = uint(GROUP_SIZE), MOST_UNITS = GROUP * uint(LINES) * BYTES / UNIT;
    uint local = gl_LocalInvocationIndex;
    UNROLL for (uint done = 0u; done < MOST_UNITS + uint(BYTES < UNIT); done += GROUP) {
        uint unit = done + local;
        if (unit >= units) continue;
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
        UNROLL for (uint i = 0u; i < EACH; ++i) {
            words[i] = shared_words[spread(done * EACH) + spread(local * EACH + i)];
        }
        dest[first + unit] = DEST_UNIT(words);
#endif
    }
}
#endif

void main() {
    Member member = own_member();
    State states[LINES];
    UNROLL for (int i = 0; i < LINES; ++i) states[i] = NO_STATE;

    // Positions count from before the slice, even if its first cell is moved back.
    if (SHARES_WORD) {
        first_position = p.marks.z + member.start * uint(SPAN / LINES) - uint(SPAN);
        member.place.marks.z -= first_position;
    }

    uint done = member.is_spare ? member.stop : member.start, each = uint(TURNS) * p.members;
#if TURNS > 1
    for (; done + each <= member.stop; done += each) {
        take_round(member, done + member.rank, false, states);
    }
    if (done + member.rank < member.stop) take_round(member, done + member.rank, true, states);
#else
    for (done += member.rank; done < member.stop; done += each) {
        take_round(member, done, false, states);
    }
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
