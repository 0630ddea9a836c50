#version 310 es
// Copies several sources into their columns of one destination. One launch for each would do the
// same, but launches that write to one range of a tensor must wait for each other.
//
// A workgroup serves one source. "parts.glsl" lists them as X(binding, block name, instance name).
#include "common.glsl"
#include "bytes.glsl"
#include "parts.glsl"
#include "elements.glsl"

#define SLOT_BYTES 16

layout(local_size_x = GROUP_SIZE) in;

struct Part {
    uint first_group;
    uint slots_per_row;
    uvec2 by_slots_per_row;
    uint row_bytes;
    uint source_start;
    uint dest_start;
    // From the end of one row of the source to the start of the next.
    uint source_gap;
};

INPUT(0) Parts { Part parts[]; };
OUTPUT(1) Dest { uvec4 data[]; } dest;

#define DECLARE(index, Block, source) INPUT(index) Block { uvec4 data[]; } source;
EACH_SOURCE(DECLARE)

PARAMETERS {
    uint first_group;
    uint rows;
    uint dest_pitch;
    // The group after each source's last.
    uvec4 ends[6];
} p;

#include "slots.glsl"

void main() {
    int number = 0;
    UNROLL for (int n = 0; n < SOURCE_COUNT - 1; ++n) number += int(GROUP_INDEX >= p.ends[n / 4][n % 4]);
    Part part = parts[number];
    uint group = GROUP_INDEX - part.first_group, slot_count = p.rows * part.slots_per_row;

    Slot slots[TURNS];
    uvec2 vectors[TURNS];
    UNROLL for (int turn = 0; turn < TURNS; ++turn) {
        uint index = min(slot_number(group, turn), slot_count - 1u);
        uint row = divide(index, part.by_slots_per_row);
        uint start = part.dest_start + row * p.dest_pitch;
        Slot slot = slot_of_run(row, start, part.row_bytes, index - row * part.slots_per_row);
        slot.position += part.source_start + row * part.source_gap;
        vectors[turn] = (slot.position + uvec2(0, max(slot.to - slot.from - 1, 0))) >> 4;
        slots[turn] = slot;
    }

    uvec4 lows[TURNS], highs[TURNS];
#define LOAD(index, Block, source) \
    case index - 2: \
        UNROLL for (int turn = 0; turn < TURNS; ++turn) { \
            lows[turn] = source.data[vectors[turn].x]; \
            if (ALIGNED == 0) highs[turn] = source.data[vectors[turn].y]; \
        } \
        break;
    switch (number) { EACH_SOURCE(LOAD) }

    UNROLL for (int turn = 0; turn < TURNS; ++turn) {
        Slot slot = slots[turn];
        uint skip = (slot.position - uint(slot.from)) & 15u;
        uvec4 value = ALIGNED != 0 ? lows[turn] : shifted(lows[turn], highs[turn], skip);
        value = computed_vector(uvec4[](value));
        if (slot_number(group, turn) < slot_count) {
            STORE_BYTES(dest.data[slot.offset >> 4], value, slot.from, slot.to)
        }
    }
}
