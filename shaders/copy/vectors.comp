#version 310 es
// Moves all but the shortest rows: each 16-byte slot is spliced from up to ROWS source rows.
// With a GRAIN of 16, rows are aligned and a slot is one load.
#include "common.glsl"

#define SLOT_BYTES 16
#define SLOT_TYPE uvec4
#include "direct.glsl"

int rest_of_row(uint position) {
    uint rest = (divide(position, p.by_row_bytes) + 1u) * p.row_bytes - position;
    return int(min(rest, 16u));
}

#if FUSED
// Bytes `from` up to `to` of a slot. The rest may hold anything.
uvec4 row_at(Origin origin, int from, int to) {
    uint first = IN_SOURCE(uint(from)), last = max(IN_SOURCE(uint(to)), first + 1u) - 1u;
    // An origin that stands in for another has only one vector that is sure to be bound.
    if (origin.missing || !origin.ours) last = first;
    uint start = origin.offset - first;
#define VECTOR(number) source.data[(start + clamp(uint(16 * (number)), first, last)) >> 4]
    uvec4 sources[SOURCE_VECTORS], value = uvec4(0u);
    UNROLL for (int n = 0; n < SOURCE_VECTORS; ++n) {
        uint skip = GRAIN == 16 ? uint(-SOURCE_BYTES & 15) : uint(16 - SOURCE_ITEM);
        sources[n] = shifted(VECTOR(n), VECTOR(GRAIN == 16 ? n : n + 1), start & skip);
    }
    UNROLL for (int lane = 0; lane < LANES; ++lane) {
        int along = lane - from / DEST_ITEM;
        set_lane(DEST_ITEM, value, lane, result_of(source_lane(sources, lane), origin, along));
    }
    return value;
}
#else
uvec4 row_at(Origin origin, int from, int to) {
#if GRAIN == 16
    uvec4 bytes = source.data[origin.offset >> 4];
#else
    uvec4 bytes = LOAD_BYTES(source.data, origin.offset - uint(from), from, max(to, from + 1));
#endif
    return origin.missing ? uvec4(p.fill) : bytes;
}
#endif

uvec4 fetch(Slot slot, out uvec4 ours) {
    uvec4 value = uvec4(0u);
    ours = uvec4(0u);
    int from = slot.from;
    uint position = slot.position;
    // Without branches, all the rows' loads are in flight together. A row too many is empty.
    UNROLL for (int row = 0; row < ROWS; ++row) {
        int to = row == ROWS - 1 ? slot.to : min(slot.to, from + rest_of_row(position));
        Origin origin = origin_of(position);
        uvec4 earlier = row == 0 ? uvec4(0u) : first_bytes(from);
        value = (value & earlier) | (row_at(origin, from, to) & ~earlier);
        ours |= origin.ours ? byte_mask(from, to) : uvec4(0u);
        position += to < slot.to ? uint(to - from) : 0u;
        from = to;
    }
    return value;
}

void main() {
    Slot slots[TURNS];
    uvec4 values[TURNS], ours[TURNS];
    UNROLL for (int turn = 0; turn < TURNS; ++turn) {
        slots[turn] = slot_at(GROUP_INDEX, turn);
        values[turn] = fetch(slots[turn], ours[turn]);
    }
    UNROLL for (int turn = 0; turn < TURNS; ++turn) {
        Slot slot = slots[turn];
        if (slot_number(GROUP_INDEX, turn) < p.slot_count) {
#if PASSES
            STORE_WORDS(dest.data[slot.offset >> 4], values[turn], ours[turn])
#else
            STORE_BYTES(dest.data[slot.offset >> 4], values[turn], slot.from, slot.to)
#endif
        }
    }
    report_misses();
}
