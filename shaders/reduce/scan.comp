#version 310 es
// One result for each element: that of its line up to it, and including it unless EXCLUSIVE. A team
// moves along its slice in rounds, of which each of its MEMBERS takes TURNS consecutive cells.
#include "cells.glsl"
#define RESULT_SHAPE CELL
#include "results.glsl"

#ifdef CARRY_BINDING
// For each slice, the state of each line before it. If CHAINED, these are the results before the
// launch's own, and lie as those do.
INPUT(CARRY_BINDING) Carries { CARRY_UNIT carries[]; };
#endif

#if MEMBERS > 1
shared State member_states[LINES * GROUP_SIZE], squad_states[LINES * GROUP_SIZE / SQUAD];
#endif

uint member_slot(Member member, int line, uint rank) {
    return uint(line * GROUP_SIZE) + teammate(member, rank);
}

uint squad_slot(Member member, int line, uint squad) {
    uint column = member.leader - divide(member.leader, p.by_abreast) * p.abreast;
    uint first = (uint(line * GROUP_SIZE) + member.leader - column) / uint(SQUAD);
    return first + squad * p.abreast + column;
}

// Turns each member's states into those of all that comes before it, and adds the team's to
// `carry`. Members do so within a SQUAD, and then from squad to squad.
void scan_team(Member member, inout State states[LINES], inout State carry[LINES]) {
#if MEMBERS == 1
    UNROLL for (int line = 0; line < LINES; ++line) {
        State before = carry[line];
        carry[line] = combined(before, states[line]);
        states[line] = before;
    }
#else
    uint squad = member.rank / uint(SQUAD), rank = member.rank % uint(SQUAD);
    UNROLL for (int line = 0; line < LINES; ++line) {
        if (!member.is_spare) member_states[member_slot(member, line, member.rank)] = states[line];
    }
    SHARED_BARRIER();
    UNROLL for (int line = 0; line < LINES; ++line) {
        State before = NO_STATE;
        UNROLL for (uint i = 0u; i < uint(SQUAD - 1); ++i) {
            State other = member_states[member_slot(member, line, squad * uint(SQUAD) + i)];
            before = combined(before, i < rank ? other : NO_STATE);
        }
        if (rank == uint(SQUAD - 1) && !member.is_spare) {
            squad_states[squad_slot(member, line, squad)] = combined(before, states[line]);
        }
        states[line] = before;
    }
    SHARED_BARRIER();
    UNROLL for (int line = 0; line < LINES; ++line) {
        State before = NO_STATE, total = NO_STATE;
        UNROLL for (uint i = 0u; i < uint(MEMBERS / SQUAD); ++i) {
            total = combined(total, squad_states[squad_slot(member, line, i)]);
            before = i < squad ? total : before;
        }
        states[line] = combined(carry[line], combined(before, states[line]));
        carry[line] = combined(carry[line], total);
    }
#endif
}

#if RELAYED
shared DEST_UNIT relayed[SPAN * (GROUP_SIZE + GROUP_SIZE / 32)];
// Each cell's byte of the destination, and its excess.
shared uvec2 relayed_places[GROUP_SIZE];

// Results that must be stored one by one change hands, so that neighbouring invocations store
// neighbouring ones.
void relay_results(Place place, int excess, State states[SPAN]) {
    uint local = gl_LocalInvocationIndex;
    if (MEMBERS == 1) SHARED_BARRIER();
    relayed_places[local] = uvec2(place.marks.x, excess);
    UNROLL for (int i = 0; i < SPAN; ++i) {
        relayed[spread(local * uint(SPAN) + uint(i))] = DEST_UNIT(stored_bits(states[i]));
    }
    SHARED_BARRIER();
    UNROLL for (int i = 0; i < SPAN; ++i) {
        uint index = uint(i * GROUP_SIZE) + local;
        uvec2 owner = relayed_places[index / uint(SPAN)];
        ivec3 at = coordinates_of(int(index % uint(SPAN)), CELL);
        uint byte = within(Place(owner.xxxx, uvec4(0u)), at).marks.x;
        if (at.z >= int(owner.y)) store_result(byte, as_vector(relayed[spread(index)]));
    }
}
#endif

void main() {
    Member member = own_member();
    State carry[LINES];
    UNROLL for (int line = 0; line < LINES; ++line) {
#ifdef CARRY_BINDING
        uvec4 marks = within(member.place, coordinates_of(line, KEPT)).marks;
        uint index = CHAINED == 1 ? marks.x / uint(DEST_BYTES) : member.slice * p.lines + marks.y;
        carry[line] = State(as_vector(carries[p.first_carry + index]));
#else
        carry[line] = NO_STATE;
#endif
    }

    for (uint done = member.start; done < member.stop; done += uint(MEMBERS * TURNS)) {
        uint first = done + member.rank * uint(TURNS);
        State own[LINES], running[TURNS * SPAN];
        Place places[TURNS];
        int excesses[TURNS];
        UNROLL for (int line = 0; line < LINES; ++line) own[line] = NO_STATE;
        // A cell past the end repeats the last. It is not stored, and nothing that is comes after
        // it.
        UNROLL for (int turn = 0; turn < TURNS; ++turn) {
            Cell cell = load_cell(member, min(first + uint(turn), member.stop - 1u));
            prepare_cell(cell);
            places[turn] = cell.place;
            excesses[turn] = cell.excess;
            UNROLL for (int i = 0; i < SPAN; ++i) {
                State before = own[line_of(i)], after = combined(before, state_at(cell, i));
                running[turn * SPAN + i] = EXCLUSIVE == 1 ? before : after;
                own[line_of(i)] = after;
            }
        }
        scan_team(member, own, carry);
        UNROLL for (int turn = 0; turn < TURNS; ++turn) {
            State results[SPAN];
            UNROLL for (int i = 0; i < SPAN; ++i) {
                results[i] = combined(own[line_of(i)], running[turn * SPAN + i]);
            }
            bool is_stored = first + uint(turn) < member.stop && !member.is_spare;
#if RELAYED
            relay_results(places[turn], is_stored ? excesses[turn] : CELL.z, results);
#else
            if (is_stored) store_results(places[turn], excesses[turn], results);
#endif
        }
    }
}
