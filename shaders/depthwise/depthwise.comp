#version 310 es
// A convolution in which each channel of the result reads one channel of the source.
//
// An invocation sums a block of ROWS x COLUMNS x CHANNELS results. It holds a patch of the kernel
// at a time, and loads the window that the patch meets once for the whole block.
// A cell is an operand's LANES neighbouring elements, which are loaded or stored as one. They are
// columns where the images are PLANAR, and else channels.
#include "bytes.glsl"
#include "common.glsl"
#include "loops.glsl"
#include "numbers.glsl"

layout(local_size_x = GROUP_SIZE) in;

// Positions are (image, row, column, channel). Strides and starts count cells, but the weights'
// count elements.
PARAMETERS {
    uvec4 source_strides, dest_strides;
    // For the first, which it does not need, this has the start.
    uvec4 weight_strides;
    uvec4 dest_shape;
    // In cells. `origin` is where the first window starts, and may have wrapped.
    uvec2 source_size, origin;
    uvec2 by_rows, by_columns, by_channels;
    uint source_start, dest_start, first_group;
} p;

INPUT(0) Source { SOURCE_UNIT source[]; };
INPUT(1) Weights { WEIGHT_UNIT weights[]; };
OUTPUT(2) Dest { DEST_UNIT dest[]; };

// Defines `finished`, from a sum's bits and its position and channel to the bits that are stored.
#include "fused"

const int TAPS = PATCH_ROWS * PATCH_COLUMNS, ROW_SUMS = COLUMNS * CHANNELS;
const int SOURCE_ROWS = (ROWS - 1) * ROW_STEP + PATCH_ROWS;
// A source row starts SKEW columns early, on a cell.
const int SOURCE_COLUMNS = SKEW + (COLUMNS - 1) * COLUMN_STEP + PATCH_COLUMNS;
const int ROW_CELLS = (SOURCE_COLUMNS * CHANNELS + SOURCE_LANES - 1) / SOURCE_LANES;
const int DEST_CELLS = ROWS * ROW_SUMS / DEST_LANES;
// From a cell's element to the next.
const uvec4 LANE = PLANAR == 1 ? uvec4(0, 0, 1, 0) : uvec4(0, 0, 0, 1);

// Where tap t of the block's channel c is held, which is in the order of memory.
#define WEIGHT_PLACE(t, c) (TAPS_ARE_LANES == 1 ? (c) * TAPS + (t) : (t) * CHANNELS + (c))
#define IN_CELLS(at, lanes) ((at) / (1u + LANE * uint(lanes - 1)))
// A lone float16 shares its word.
#define UNIT_OF(cell, dtype, lanes) ((cell) / uint(max(1, 4 / (BYTES_OF(dtype) * lanes))))
#define SHIFT_OF(cell, dtype, lanes) ((cell) * uint(BITS_OF(dtype) * lanes % 32) % 32u)
#define LOADED(units, cell, dtype, lanes) \
    (padded(units[UNIT_OF(cell, dtype, lanes)]) >> SHIFT_OF(cell, dtype, lanes))

float sums[ROWS * ROW_SUMS], held[TAPS * CHANNELS];
uvec4 window[SOURCE_ROWS * ROW_CELLS];

uvec4 padded(uint unit) { return uvec4(unit, 0u, 0u, 0u); }
uvec4 padded(uvec2 unit) { return uvec4(unit, 0u, 0u); }
uvec4 padded(uvec4 unit) { return unit; }

uint offset_of(uvec4 at, uvec4 strides) {
    return at.x * strides.x + at.y * strides.y + at.z * strides.z + at.w * strides.w;
}

float lane_in(int dtype, uvec4 cell, int lane) {
    vec2 halves = unpackHalf2x16(cell[lane / 2]);
    return dtype == FLOAT16 ? halves[lane % 2] : uintBitsToFloat(cell[lane % 4]);
}

// Takes the next digit off a number.
uint digit(inout uint number, uint length, int block, uvec2 by) {
    uint rest = divide(number, by), count = (length + uint(block - 1)) / uint(block);
    uint first = (number - rest * count) * uint(block);
    number = rest;
    return first;
}

// Neighbouring invocations take blocks that are neighbours in memory.
uvec4 own_block() {
    uvec4 at = uvec4(GROUP_INDEX * uint(GROUP_SIZE) + gl_LocalInvocationID.x, 0u, 0u, 0u);
    uint number = at.x;
    if (PLANAR == 0) at.w = digit(number, p.dest_shape.w, CHANNELS, p.by_channels);
    at.z = digit(number, p.dest_shape.z, COLUMNS, p.by_columns);
    at.y = digit(number, p.dest_shape.y, ROWS, p.by_rows);
    if (PLANAR == 1) at.w = digit(number, p.dest_shape.w, CHANNELS, p.by_channels);
    return uvec4(number, at.yzw);
}

void hold_patch(uvec2 tap, uint channel) {
    uint first = offset_of(uvec4(1u, tap, channel), p.weight_strides);
    FOR_UNROLLED(cell, TAPS * CHANNELS / WEIGHT_LANES) {
        int place = cell * WEIGHT_LANES, t = place / CHANNELS;
        uvec4 at = uvec4(0, t / PATCH_COLUMNS, t % PATCH_COLUMNS, place % CHANNELS);
        uint offset = TAPS_ARE_LANES == 1 ? uint(place) : offset_of(at, p.weight_strides);
        uint index = (first + offset) / uint(WEIGHT_LANES);
        uvec4 bits = LOADED(weights, index, WEIGHT_DTYPE, WEIGHT_LANES);
        FOR_UNROLLED(lane, WEIGHT_LANES) held[place + lane] = lane_in(WEIGHT_DTYPE, bits, lane);
    }
}

// All loads come before any arithmetic, so that they wait for memory together. Positions in the
// padding have wrapped, or are too large.
void load_window(uvec4 block, uvec2 tap) {
    uvec4 corner = block * uvec4(1, ROW_STEP, COLUMN_STEP, 1);
    corner.yz += tap * uvec2(ROW_DILATION, COLUMN_DILATION);
    corner = IN_CELLS(corner, SOURCE_LANES) + uvec4(0u, p.origin, 0u);
    FOR_UNROLLED(cell, SOURCE_ROWS * ROW_CELLS) {
        int place = cell % ROW_CELLS * SOURCE_LANES;
        uvec4 step = uvec4(0, cell / ROW_CELLS, place / CHANNELS, place % CHANNELS);
        uvec4 at = corner + IN_CELLS(step, SOURCE_LANES);
        at.w /= uint(MULTIPLIER);
        uint index = p.source_start + offset_of(at, p.source_strides);
        window[cell] = uvec4(0u);
        if (all(lessThan(at.yz, p.source_size))) {
            window[cell] = LOADED(source, index, SOURCE_DTYPE, SOURCE_LANES);
        }
    }
}

void add_row(int source_row, int block_row, int patch_row) {
    FOR_UNROLLED(tap, PATCH_COLUMNS) {
        FOR_UNROLLED(i, ROW_SUMS) {
            int column = SKEW + i / CHANNELS * COLUMN_STEP + tap, channel = i % CHANNELS;
            int place = column * CHANNELS + channel;
            uvec4 cell = window[source_row * ROW_CELLS + place / SOURCE_LANES];
            float weight = held[WEIGHT_PLACE(patch_row * PATCH_COLUMNS + tap, channel)];
            float value = lane_in(SOURCE_DTYPE, cell, place % SOURCE_LANES);
            sums[block_row * ROW_SUMS + i] += weight * value;
        }
    }
}

void add_patch(uvec4 block, uvec2 tap) {
    hold_patch(tap, block.w);
    load_window(block, tap);
    FOR_UNROLLED(source_row, SOURCE_ROWS) {
        FOR_UNROLLED(block_row, ROWS) {
            int patch_row = source_row - block_row * ROW_STEP;
            if (patch_row >= 0 && patch_row < PATCH_ROWS) add_row(source_row, block_row, patch_row);
        }
    }
}

// From a block's corner to one of its cells.
uvec4 step_to(int cell) {
    int place = cell * DEST_LANES;
    return uvec4(0, place / ROW_SUMS, place % ROW_SUMS / CHANNELS, place % CHANNELS);
}

// Cells past the end are finished too, so that no branch holds back the loads of `finished`.
uvec4 finished_cell(uvec4 block, int cell) {
    uvec4 at = block + step_to(cell), bits = uvec4(0u);
    at.yz = min(at.yz, p.dest_shape.yz - 1u - LANE.yz * uint(DEST_LANES - 1));
    FOR_UNROLLED(lane, DEST_LANES) {
        uvec4 own = at + LANE * uint(lane);
        uint sum = floatBitsToUint(sums[cell * DEST_LANES + lane]);
        set_lane(DEST_DTYPE, bits, lane, finished(sum, own, own.w));
    }
    return bits;
}

void store(uint index, uvec4 bits) {
#if BYTES_OF(DEST_DTYPE) * DEST_LANES < 4
    uint shift = SHIFT_OF(index, DEST_DTYPE, DEST_LANES);
    uint mask = (1u << (BITS_OF(DEST_DTYPE) * DEST_LANES)) - 1u;
    MERGE_WORD(dest[UNIT_OF(index, DEST_DTYPE, DEST_LANES)], bits.x << shift, mask << shift)
#else
    dest[index] = DEST_UNIT(bits);
#endif
}

void store_block(uvec4 block) {
    uvec4 cells[DEST_CELLS];
    FOR_UNROLLED(cell, DEST_CELLS) cells[cell] = finished_cell(block, cell);
    uint first = p.dest_start + offset_of(IN_CELLS(block, DEST_LANES), p.dest_strides);
    FOR_UNROLLED(cell, DEST_CELLS) {
        uvec4 step = step_to(cell);
        if (all(lessThan(block.yz + step.yz, p.dest_shape.yz))) {
            store(first + offset_of(IN_CELLS(step, DEST_LANES), p.dest_strides), cells[cell]);
        }
    }
}

void main() {
    uvec4 block = own_block();
    if (block.x >= p.dest_shape.x) return;
    FOR_UNROLLED(i, ROWS * ROW_SUMS) sums[i] = 0.0;
#if PATCHES == 1
    add_patch(block, uvec2(0u));
#else
    FOR_ROLLED(n, PATCHES) {
        add_patch(block, uvec2(n * PATCH_COLUMNS / KERNEL_COLUMNS, n * PATCH_COLUMNS % KERNEL_COLUMNS));
    }
#endif
    store_block(block);
}
