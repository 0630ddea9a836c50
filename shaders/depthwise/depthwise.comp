#version 310 es
// A convolution in which each channel of the result reads one channel of the source.
//
// An invocation sums a block of ROWS x COLUMNS x CHANNELS results. It holds a patch of the kernel
// at a time, and loads each row that the patch meets once for all of the block's rows.
// A cell is an operand's LANES neighbouring elements, which are loaded or stored as one. They are
// columns where the images are PLANAR, and else channels.
#include "bytes.glsl"
#include "common.glsl"
#include "loops.glsl"
#include "numbers.glsl"

layout(local_size_x = GROUP_SIZE) in;

// Positions are (image, row, column, channel), and strides and starts count elements.
PARAMETERS {
    uvec4 source_strides, dest_strides;
    // For the first, which it does not need, this has the start.
    uvec4 weight_strides;
    uvec4 dest_shape;
    // `origin` is where the first window starts, and may have wrapped.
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

// Where tap t of the block's channel c is held, which is in the order of memory.
#define WEIGHT_PLACE(t, c) (TAPS_ARE_LANES == 1 ? (c) * TAPS + (t) : (t) * CHANNELS + (c))
// A lone float16 shares its word.
#define UNIT_OF(index, dtype, lanes) ((index) / uint(max(lanes, 4 / BYTES_OF(dtype))))

float sums[ROWS * ROW_SUMS], held[TAPS * CHANNELS], row[ROW_CELLS * SOURCE_LANES];

uvec4 padded(uint unit) { return uvec4(unit, 0u, 0u, 0u); }
uvec4 padded(uvec2 unit) { return uvec4(unit, 0u, 0u); }
uvec4 padded(uvec4 unit) { return unit; }

uint offset_of(uvec4 at, uvec4 strides) {
    return at.x * strides.x + at.y * strides.y + at.z * strides.z + at.w * strides.w;
}

float lane_in(int dtype, int lanes, uvec4 unit, uint index, int lane) {
    if (dtype == FLOAT16 && lanes == 1) unit.x >>= 16u * (index & 1u);
    vec2 halves = unpackHalf2x16(unit[lane / 2 % 4]);
    return dtype == FLOAT16 ? halves[lane % 2] : uintBitsToFloat(unit[lane % 4]);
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
        uint index = first + (TAPS_ARE_LANES == 1 ? uint(place) : offset_of(at, p.weight_strides));
        uvec4 unit = padded(weights[UNIT_OF(index, WEIGHT_DTYPE, WEIGHT_LANES)]);
        FOR_UNROLLED(lane, WEIGHT_LANES) {
            held[place + lane] = lane_in(WEIGHT_DTYPE, WEIGHT_LANES, unit, index, lane);
        }
    }
}

// `first` counts the result's channels. Positions in the padding have wrapped, or are too large.
void load_row(uvec4 first) {
    FOR_UNROLLED(cell, ROW_CELLS) {
        int place = cell * SOURCE_LANES;
        uvec4 at = first + uvec4(0, 0, place / CHANNELS, place % CHANNELS);
        at.w /= uint(MULTIPLIER);
        bvec2 inside = lessThan(at.yz, p.source_size);
        at.yz = mix(uvec2(0u), at.yz, inside);
        uint index = p.source_start + offset_of(at, p.source_strides);
        uvec4 unit = padded(source[UNIT_OF(index, SOURCE_DTYPE, SOURCE_LANES)]);
        unit = mix(uvec4(0u), unit, bvec4(all(inside)));
        FOR_UNROLLED(lane, SOURCE_LANES) {
            row[place + lane] = lane_in(SOURCE_DTYPE, SOURCE_LANES, unit, index, lane);
        }
    }
}

void add_row(int block_row, int patch_row) {
    FOR_UNROLLED(tap, PATCH_COLUMNS) {
        FOR_UNROLLED(i, ROW_SUMS) {
            int column = SKEW + i / CHANNELS * COLUMN_STEP + tap, channel = i % CHANNELS;
            float weight = held[WEIGHT_PLACE(patch_row * PATCH_COLUMNS + tap, channel)];
            sums[block_row * ROW_SUMS + i] += weight * row[column * CHANNELS + channel];
        }
    }
}

void add_patch(uvec4 block, uvec2 tap) {
    hold_patch(tap, block.w);
    uvec2 corner = block.yz * uvec2(ROW_STEP, COLUMN_STEP) + p.origin - uvec2(0, SKEW);
    corner += tap * uvec2(ROW_DILATION, COLUMN_DILATION);
    FOR_UNROLLED(r, SOURCE_ROWS) {
        load_row(uvec4(block.x, corner + uvec2(r, 0), block.w));
        FOR_UNROLLED(block_row, ROWS) {
            int patch_row = r - block_row * ROW_STEP;
            if (patch_row >= 0 && patch_row < PATCH_ROWS) add_row(block_row, patch_row);
        }
    }
}

void store_cell(uvec4 block, int first) {
    uvec4 wanted = block + uvec4(0, first / ROW_SUMS, first % ROW_SUMS / CHANNELS, first % CHANNELS);
    // Cells past the end are finished too, so that no branch holds back the loads of `finished`.
    const uvec4 LANE = PLANAR == 1 ? uvec4(0, 0, 1, 0) : uvec4(0, 0, 0, 1);
    uvec4 at = wanted, unit = uvec4(0u);
    at.yz = min(at.yz, p.dest_shape.yz - 1u - LANE.yz * uint(DEST_LANES - 1));
    FOR_UNROLLED(lane, DEST_LANES) {
        uvec4 own = at + LANE * uint(lane);
        set_lane(DEST_DTYPE, unit, lane, finished(floatBitsToUint(sums[first + lane]), own, own.w));
    }
    uint index = p.dest_start + offset_of(wanted, p.dest_strides);
    if (at.yz == wanted.yz) {
#if BYTES_OF(DEST_DTYPE) * DEST_LANES < 4
        uint shift = index * uint(BITS_OF(DEST_DTYPE)) % 32u;
        uint word = UNIT_OF(index, DEST_DTYPE, DEST_LANES);
        MERGE_WORD(dest[word], unit.x << shift, mask_of(DEST_DTYPE) << shift)
#else
        dest[UNIT_OF(index, DEST_DTYPE, DEST_LANES)] = DEST_UNIT(unit);
#endif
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
    FOR_UNROLLED(cell, ROWS * ROW_SUMS / DEST_LANES) store_cell(block, cell * DEST_LANES);
}
