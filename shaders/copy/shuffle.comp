#version 310 es
// Rearranges tiles of any pattern through shared memory.
//
// A tile reads contiguous runs and writes others, all cut into 16-byte slots. A workgroup stages
// the source slots, then fills each destination slot with the grains of GRAIN bytes that `picks`
// points to. Source or destination may be several tensors, the parts, which "parts.glsl" lists as
// X(binding, block name, instance name).
//
// Shared memory is scarcer than registers, so a workgroup loads TILES tiles at once and passes
// them through it one by one.
//
// The table holds TILE_RANK axes of four entries, then the source slots and the destination's.
// With PART_STRIDES, it ends with each binding's stride along each axis.
#include "common.glsl"
#include "bytes.glsl"
#include "parts.glsl"
#include "elements.glsl"

layout(local_size_x = GROUP_SIZE) in;

INPUT(0) Table { uvec2 table[]; };
// Byte addresses in `staged`, 16 bits each: the first four of every slot, then the next four.
INPUT(1) Picks { uvec2 data[]; } picks;

#define DECLARE_SOURCE(index, Block, part) INPUT(index) Block { uvec4 data[]; } part;
#define DECLARE_DEST(index, Block, part) OUTPUT(index) Block { uvec4 data[]; } part;
EACH_SOURCE(DECLARE_SOURCE)
EACH_DEST(DECLARE_DEST)

PARAMETERS {
    uint first_group;
    uint tile_count;
    uint skew;
    uint fill;
} p;

const int SOURCE_SLOTS = 4 * TILE_RANK;
const int DEST_SLOTS = SOURCE_SLOTS + LOADS * GROUP_SIZE;

// One plane for each word of a slot, so that neighbouring slots fall in neighbouring banks.
// The word after the planes holds the fill value.
shared uint staged[4 * PLANE + 1];

#if GRAIN == 4
#define STORE_GRAINS STORE_WHOLE_WORDS
#else
#define STORE_GRAINS STORE_BYTES
#endif

struct Slot {
    // In a tile, the slot is at offset + step * the tile's start.
    uint offset;
    uint step;
    // The binding, if there are several.
    int part;
    // Bytes from the slot's start to its run's end, from -16 to 16.
    int rest;
    bool opens_run;
};

// A lone tensor's binding is a constant, which makes its switch vanish.
#define SOURCE_PART(slot) (SOURCE_COUNT > 1 ? slot.part : 2)
#define DEST_PART(slot) (DEST_COUNT > 1 ? slot.part : 2 + SOURCE_COUNT)

Slot slot_at(int number) {
    uvec2 entry = table[number];
    return Slot(entry.x, entry.y >> 14, int((entry.y >> 7) & 127u), int(entry.y & 63u) - 16,
                (entry.y & 64u) != 0u);
}

// The last tile along an axis steps back to end with it, and repeats some of its neighbour's work.
#if PART_STRIDES
const int STRIDES = DEST_SLOTS + STORES * GROUP_SIZE;
#define AXIS_STRIDES(axis) table[STRIDES + part * TILE_RANK + (axis) / 4]
uvec2 tile_starts(uint number, int part) {
#else
#define AXIS_STRIDES(axis) table[(axis) + 3]
uvec2 tile_starts(uint number) {
#endif
    uvec2 starts = uvec2(0u);
    UNROLL for (int axis = 0; axis < 4 * TILE_RANK; axis += 4) {
        uint outer = divide(number, table[axis]);
        uint index = number - outer * table[axis + 1].x;
        uvec2 extent_and_last = table[axis + 2];
        starts += min(index * extent_and_last.x, extent_and_last.y) * AXIS_STRIDES(axis);
        number = outer;
    }
    return starts;
}

// What a workgroup keeps of each tile, and how far that moves a slot from the first tile's.
#if PART_STRIDES
#define STARTS_OF(number) uvec2(number)
#define SHIFT(slot, start) tile_starts(start, slot.part).x
#else
#define STARTS_OF(number) tile_starts(number)
#define SHIFT(slot, start) start * slot.step
#endif

void stage(int place, uvec4 value) {
    UNROLL for (int word = 0; word < 4; ++word) staged[word * PLANE + place] = value[word];
}

uvec4 unstage(int place) {
    return uvec4(staged[place], staged[PLANE + place], staged[2 * PLANE + place],
                 staged[3 * PLANE + place]);
}

// Loads one slot of every tile.
void load(int number, uvec2 starts[TILES], out uvec4 values[TILES]) {
    Slot slot = slot_at(SOURCE_SLOTS + number);
    uvec4 highs[TILES];
#if PART_STRIDES
    uint offsets[TILES];
    UNROLL for (int tile = 0; tile < TILES; ++tile) {
        offsets[tile] = slot.offset + SHIFT(slot, starts[tile].x);
    }
#define OFFSET offsets[tile]
#else
#define OFFSET (slot.offset + SHIFT(slot, starts[tile].x))
#endif
#define LOAD(index, Block, part) \
    case index: \
        UNROLL for (int tile = 0; tile < TILES; ++tile) { \
            values[tile] = part.data[OFFSET >> 4]; \
            if (SOURCE_ALIGNED == 0) highs[tile] = part.data[(OFFSET + uint(slot.rest - 1)) >> 4]; \
        } \
        break;
    switch (SOURCE_PART(slot)) { EACH_SOURCE(LOAD) }
#if !SOURCE_ALIGNED
    UNROLL for (int tile = 0; tile < TILES; ++tile) {
        values[tile] = shifted(values[tile], highs[tile], OFFSET & uint(16 - GRAIN));
    }
#endif
}

uvec4 pick(int number) {
    uvec4 value = uvec4(0u);
    UNROLL for (int four = 0; four < 4 / GRAIN; ++four) {
        uvec2 packed_addresses = picks.data[four * STORES * GROUP_SIZE + number];
        UNROLL for (int k = 0; k < 4; ++k) {
            uint address = (packed_addresses[k / 2] >> (k % 2 * 16)) & 0xFFFFu;
            uint piece = staged[address >> 2] >> (GRAIN == 4 ? 0u : (address << 3) & 31u);
            int byte = (four * 4 + k) * GRAIN;
            value[byte / 4] = bitfieldInsert(value[byte / 4], piece, byte % 4 * 8, GRAIN * 8);
        }
    }
    return computed_vector(uvec4[](value));
}

#if DEST_ALIGNED
void store(int number, Slot slot) {
    uvec4 value = pick(number);
#define STORE(index, Block, part) case index: part.data[slot.offset >> 4] = value; break;
    if (slot.rest > 0) switch (DEST_PART(slot)) { EACH_DEST(STORE) }
}
#else
// Puts the destination slots where the source's were, so that each can borrow from the one before.
void stage_dest(int own) {
    uvec4 values[STORES];
    UNROLL for (int turn = 0; turn < STORES; ++turn) values[turn] = pick(turn * GROUP_SIZE + own);
    SHARED_BARRIER();
    UNROLL for (int turn = 0; turn < STORES; ++turn) stage(turn * GROUP_SIZE + own + 1, values[turn]);
    SHARED_BARRIER();
}

// Moves a run's bytes up to where they sit in the destination's aligned vectors.
void store(int number, Slot slot) {
    int lead = int(slot.offset & uint(16 - GRAIN));
    uvec4 value = unstage(number + 1);
    if (lead != 0) value = shifted(unstage(number), value, uint(16 - lead));
    int from = slot.opens_run ? lead : 0, to = slot.rest + lead;
#define STORE(index, Block, part) \
    case index: STORE_GRAINS(part.data[slot.offset >> 4], value, from, to) break;
    if (to > 0) switch (DEST_PART(slot)) { EACH_DEST(STORE) }
}
#endif

void main() {
    int own = int(gl_LocalInvocationID.x);
    uvec2 starts[TILES];
    UNROLL for (int tile = 0; tile < TILES; ++tile) {
        starts[tile] = STARTS_OF(min(GROUP_INDEX * uint(TILES) + uint(tile), p.tile_count - 1u));
    }
    uvec4 loaded[LOADS][TILES];
    UNROLL for (int turn = 0; turn < LOADS; ++turn) load(turn * GROUP_SIZE + own, starts, loaded[turn]);
    if (own == 0) staged[4 * PLANE] = p.fill;

    UNROLL for (int tile = 0; tile < TILES; ++tile) {
        if (tile > 0) SHARED_BARRIER();
        UNROLL for (int turn = 0; turn < LOADS; ++turn) {
            int number = turn * GROUP_SIZE + own;
            stage(number + (number >> p.skew), loaded[turn][tile]);
        }
        SHARED_BARRIER();
#if !DEST_ALIGNED
        stage_dest(own);
#endif
        for (int turn = 0; turn < STORES; ++turn) {
            Slot slot = slot_at(DEST_SLOTS + turn * GROUP_SIZE + own);
            slot.offset += SHIFT(slot, starts[tile].y);
            store(turn * GROUP_SIZE + own, slot);
        }
    }
}
