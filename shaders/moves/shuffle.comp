#version 310 es
// Rearranges tiles of any pattern through shared memory.
//
// A tile is contiguous runs on each side, cut into 16-byte slots. A workgroup stages the source
// slots, then fills each target slot with the UNIT-byte pieces that `picks` points to. Either side
// may be several tensors, which "parts.glsl" lists as X(binding, block name, instance name).
//
// The table holds TILE_RANK axes of four entries, then the source slots, then the target slots.
#include "common.glsl"
#include "bytes.glsl"
#include "parts.glsl"

layout(local_size_x = GROUP_SIZE) in;

INPUT(0) Table { uvec2 data[]; } table;
// Byte addresses in `staged`, 16 bits each: the first four of every slot, then the next four.
INPUT(1) Picks { uvec2 data[]; } picks;

#define DECLARE_SOURCE(index, Block, part) INPUT(index) Block { uvec4 data[]; } part;
#define DECLARE_TARGET(index, Block, part) OUTPUT(index) Block { uvec4 data[]; } part;
EACH_SOURCE(DECLARE_SOURCE)
EACH_TARGET(DECLARE_TARGET)

PARAMETERS {
    uint first_group;
    uint skew;
    uint fill;
} p;

const int SOURCE_SLOTS = 4 * TILE_RANK;
const int TARGET_SLOTS = SOURCE_SLOTS + LOADS * GROUP_SIZE;

// One plane for each word of a slot, so that neighbouring slots fall in neighbouring banks.
// The word after the planes holds the fill value.
shared uint staged[4 * PLANE + 1];

struct Slot {
    uint offset;
    // The binding, if the side has several.
    int part;
    // Bytes from the slot's start to its run's end, from -16 to 16.
    int rest;
    bool opens_run;
};

Slot slot_at(int number, uint tile_start) {
    uvec2 entry = table.data[number];
    return Slot(entry.x + tile_start * (entry.y >> 14), int((entry.y >> 7) & 127u),
                int(entry.y & 63u) - 16, (entry.y & 64u) != 0u);
}

// The last tile along an axis steps back to end with it, and repeats some of its neighbour's work.
uvec2 tile_starts() {
    uvec2 starts = uvec2(0u);
    uint number = GROUP_INDEX;
    UNROLL for (int axis = 0; axis < 4 * TILE_RANK; axis += 4) {
        uint outer = divide(number, table.data[axis]);
        uint index = number - outer * table.data[axis + 1].x;
        uvec2 extent_and_last = table.data[axis + 2];
        starts += min(index * extent_and_last.x, extent_and_last.y) * table.data[axis + 3];
        number = outer;
    }
    return starts;
}

void stage(int place, uvec4 value) {
    UNROLL for (int word = 0; word < 4; ++word) staged[word * PLANE + place] = value[word];
}

uvec4 unstage(int place) {
    return uvec4(staged[place], staged[PLANE + place], staged[2 * PLANE + place],
                 staged[3 * PLANE + place]);
}

// The vectors in which a slot starts and ends.
void load(Slot slot, out uvec4 low, out uvec4 high) {
    uint first = slot.offset >> 4, last = (slot.offset + uint(slot.rest - 1)) >> 4;
#define LOAD(index, Block, part) \
    case index: low = part.data[first]; high = SOURCE_ALIGNED != 0 ? low : part.data[last]; break;
    switch (SOURCE_COUNT > 1 ? slot.part : 2) { EACH_SOURCE(LOAD) }
}

void stage_source(uint tile_start) {
    uint skips[LOADS];
    uvec4 lows[LOADS], highs[LOADS];
    UNROLL for (int turn = 0; turn < LOADS; ++turn) {
        int number = turn * GROUP_SIZE + int(gl_LocalInvocationID.x);
        Slot slot = slot_at(SOURCE_SLOTS + number, tile_start);
        skips[turn] = SOURCE_ALIGNED != 0 ? 0u : slot.offset & 15u;
        load(slot, lows[turn], highs[turn]);
    }
    UNROLL for (int turn = 0; turn < LOADS; ++turn) {
        int number = turn * GROUP_SIZE + int(gl_LocalInvocationID.x);
        stage(number + (number >> p.skew), shifted(lows[turn], highs[turn], skips[turn]));
    }
    if (gl_LocalInvocationID.x == 0u) staged[4 * PLANE] = p.fill;
}

uvec4 pick(int number) {
    uvec4 value = uvec4(0u);
    UNROLL for (int four = 0; four < 4 / UNIT; ++four) {
        uvec2 packed_addresses = picks.data[four * STORES * GROUP_SIZE + number];
        UNROLL for (int k = 0; k < 4; ++k) {
            uint address = (packed_addresses[k / 2] >> (k % 2 * 16)) & 0xFFFFu;
            uint piece = staged[address >> 2] >> (UNIT == 4 ? 0u : (address << 3) & 31u);
            int byte = (four * 4 + k) * UNIT;
            value[byte / 4] = bitfieldInsert(value[byte / 4], piece, byte % 4 * 8, UNIT * 8);
        }
    }
    return value;
}

// Moves a run's bytes up to where they sit in the target's aligned vectors.
void store(Slot slot, uvec4 previous, uvec4 value) {
    int lead = TARGET_ALIGNED != 0 ? 0 : int(slot.offset & 15u);
    if (lead != 0) value = shifted(previous, value, uint(16 - lead));
    int from = slot.opens_run ? lead : 0, to = TARGET_ALIGNED != 0 ? 16 : slot.rest + lead;
#define STORE(index, Block, part) \
    case index: STORE_BYTES(part.data[slot.offset >> 4], value, from, to) break;
    if (slot.rest + lead > 0) {
        switch (TARGET_COUNT > 1 ? slot.part : 2 + SOURCE_COUNT) { EACH_TARGET(STORE) }
    }
}

void main() {
    int own = int(gl_LocalInvocationID.x);
    uvec2 starts = tile_starts();
    stage_source(starts.x);
    barrier();

    uvec4 values[STORES];
    UNROLL for (int turn = 0; turn < STORES; ++turn) values[turn] = pick(turn * GROUP_SIZE + own);
#if !TARGET_ALIGNED
    barrier();
    UNROLL for (int turn = 0; turn < STORES; ++turn) {
        stage(turn * GROUP_SIZE + own + 1, values[turn]);
    }
    barrier();
#endif
    UNROLL for (int turn = 0; turn < STORES; ++turn) {
        int number = turn * GROUP_SIZE + own;
        store(slot_at(TARGET_SLOTS + number, starts.y), unstage(number), values[turn]);
    }
}
