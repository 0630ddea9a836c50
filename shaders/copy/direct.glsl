// What the moves that bypass shared memory have in common.
//
// The table holds RANK axes that locate a position's source and index, RUN_RANK axes that locate
// a run, and those of lookup.glsl. With PASSES, only part of the source is bound.

layout(local_size_x = GROUP_SIZE) in;

INPUT(0) Table { uvec4 table[]; };
INPUT(1) Source { SLOT_TYPE data[]; } source;
OUTPUT(2) Dest { SLOT_TYPE data[]; } dest;

PARAMETERS {
    uint first_group;
    uint slot_count;
    uint slots_per_run;
    uint run_bytes;
    uvec2 by_slots_per_run;
    uvec2 by_row_bytes;
    uint row_bytes;
    uint source_start;
    uint dest_start;
    uint index_start;
    uint pass_bytes;
    uint fill;
    uint rounds;
    // See conversion.glsl.
    uvec4 channels[2];
    uvec4 windows;
} p;

#include "axes.glsl"
#include "bytes.glsl"
#include "slots.glsl"
#include "transform.glsl"

const int LOOKUP_AXES = RANK + RUN_RANK;
#include "lookup.glsl"

// Slots past the last repeat it, so that loads need no branch.
Slot slot_at(uint group, int turn) {
    uint number = min(slot_number(group, turn), p.slot_count - 1u);
    uint run = RUN_RANK > 0 ? divide(number, p.by_slots_per_run) : 0u;
    uint start = p.dest_start + (RUN_RANK > 0 ? locate(RANK, RUN_RANK, run).x : 0u);
    return slot_of_run(run, start, p.run_bytes, number - run * p.slots_per_run);
}

struct Origin {
    // Always safe to load from.
    uint offset;
    // An index is out of range.
    bool missing;
    // False if another pass holds the source.
    bool ours;
};

Origin origin_of(uint position) {
    uvec2 offsets = locate(0, RANK, position / uint(UNIT));
    uint offset = p.source_start + offsets.x;
    bool missing = look_up(offsets.y, offset);
    bool bound = PASSES == 0 || offset < p.pass_bytes;
    return Origin(bound && !missing ? offset : 0u, missing, bound || missing);
}

#ifdef DEST_DTYPE
#include "conversion.glsl"
#elif TRANSFORMS
uint converted(uint bits, Origin origin, uint dest_offset, int along) {
    return origin.missing ? p.fill & mask_of(SOURCE_ITEM) : bits;
}
#endif
