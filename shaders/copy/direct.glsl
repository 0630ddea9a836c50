// What the moves that bypass shared memory have in common.
//
// The table holds RANK axes that locate a position's source and index, RUN_RANK axes that locate
// a run, CHANNEL_RANK axes that locate an element's channels, those of selection.glsl, and then the
// values of a fused expression. With PASSES, only part of the source is bound.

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
    uvec2 first_channels;
} p;

#include "axes.glsl"
#include "bytes.glsl"
#include "slots.glsl"
#include "elements.glsl"

const int SELECTED_AXES = RANK + RUN_RANK + CHANNEL_RANK;
#include "selection.glsl"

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
#if CHANNEL_RANK > 0
    // The positions along the quantised axes of the source and of the destination.
    uvec2 channels;
#endif
};

Origin origin_of(uint position) {
    uvec2 offsets = locate(0, RANK, position / uint(GRAIN));
    uint offset = p.source_start + offsets.x;
    bool missing = look_up(offsets.y, offset);
    bool bound = PASSES == 0 || offset < p.pass_bytes;
#if CHANNEL_RANK > 0
    uvec2 channels = locate(RANK + RUN_RANK, CHANNEL_RANK, position / uint(DEST_ITEM));
    channels += p.first_channels + uvec2(selected_channel, 0u);
    return Origin(bound && !missing ? offset : 0u, missing, bound || missing, channels);
#else
    return Origin(bound && !missing ? offset : 0u, missing, bound || missing);
#endif
}

#if FUSED
// What to store for the element that lies `along` a row from its origin. The expression must clamp
// the channels: lanes outside the row have any, and a missing element has the highest.
uint result_of(uint bits, Origin origin, int along) {
    uvec2 channels = uvec2(0u);
#if CHANNEL_RANK > 0
    channels = origin.channels + uvec2(along * ivec2(SOURCE_CHANNEL_STEP, DEST_CHANNEL_STEP));
    channels.x = origin.missing ? ~0u : channels.x;
#endif
    return computed(origin.missing ? p.fill & mask_of(SOURCE_ITEM) : bits, channels);
}
#endif
