// Where a product's operands lie, and how they are read. See the host's `Product`.
//
// A row is a window of the source, a column is one set of weights, and both have `depth` taps. A
// cell is CELL taps in a row, packed as in memory. Offsets and strides count elements.
//
//   DTYPE                             of the source and the weights
//   WINDOWED                          0 if rows and taps are each evenly spaced, and none is padding
//   SOURCE_VECTORS, WEIGHT_VECTORS    1 if a cell is one aligned load
//   CELL_COLUMNS                      1, or CELL if a cell of weights is one tap of so many columns
//   BATCH_RANK, ROW_RANK              the axes of the batch, and of the destination's rows
#include "common.glsl"
#include "loops.glsl"
#include "numbers.glsl"

layout(local_size_x = GROUP_SIZE) in;

// Pairs are (x, y). Triples are for the source, the weights and the destination.
PARAMETERS {
    uint first_group, batches, rows, columns;
    uvec2 size, source_size, stride, origin, dilation;
    uint depth;
    // The window's width in the high half, and the channels in the low one.
    uint window;
    // Along x, y, the channels, and the images or the columns.
    uvec4 source_strides, weight_strides;
    uvec3 starts;
    uint row_stride;
    uvec3 batch_strides;
    uint column_stride;
} p;

#if CELL * BYTES_OF(DTYPE) == 16
#define STORED_CELL uvec4
#define WIDENED(cell) (cell)
#else
#define STORED_CELL uvec2
#define WIDENED(cell) uvec4(cell, 0u, 0u)
#endif

#if SOURCE_VECTORS
INPUT(0) Source { STORED_CELL source[]; };
#else
INPUT(0) Source { uint source[]; };
#endif
#if WEIGHT_VECTORS
INPUT(1) Weights { STORED_CELL weights[]; };
#else
INPUT(1) Weights { uint weights[]; };
#endif

#if BATCH_RANK > 1 || ROW_RANK > 1
// The batch's axes for the source and the weights, then for the destination; then its rows' axes.
INPUT(3) Table { uvec4 table[]; };
#include "axes.glsl"
#endif

const uint PER_WORD = uint(4 / BYTES_OF(DTYPE));
#define ELEMENT(words, at) lane_of(DTYPE, words[(at) / PER_WORD], int((at) % PER_WORD))

uvec3 starts_of(uint batch) {
#if BATCH_RANK > 1
    return p.starts + uvec3(locate(0, BATCH_RANK, batch, p.batch_strides.xy),
                            locate(BATCH_RANK, BATCH_RANK, batch, p.batch_strides.zz).x);
#else
    return p.starts + batch * p.batch_strides;
#endif
}

// The place of the first tap, which may be padding. One before the image wraps to a large number.
struct Row {
    uint start;
    uvec2 corner;
};

Row row_at(uint start, uint row) {
#if WINDOWED
    uint line = row / p.size.x, image = line / p.size.y;
    uvec2 corner = p.origin + uvec2(row - line * p.size.x, line - image * p.size.y) * p.stride;
    uvec3 steps = uvec3(corner, image) * p.source_strides.xyw;
    return Row(start + steps.x + steps.y + steps.z, corner);
#else
    return Row(start + row * p.source_strides.x, uvec2(0u));
#endif
}

#if WINDOWED
// Of the channels and the window's width. A division in the loop would delay every load.
uvec2 reciprocals;

// Exact for a dividend and a divisor below 2^16.
uint quotient(uint dividend, uint reciprocal) {
    uint high, low;
    umulExtended(dividend + 1u, reciprocal, high, low);
    return high;
}
#endif

// Call this before any cell is read.
void prepare_taps() {
#if WINDOWED
    reciprocals = ~0u / uvec2(p.window & 0xffffu, p.window >> 16);
#endif
}

// Its x and y in the window, and its channel.
uvec3 tap_at(uint tap) {
#if WINDOWED
    uint channels = p.window & 0xffffu, width = p.window >> 16;
    uint pixel = quotient(tap, reciprocals.x), y = quotient(pixel, reciprocals.y);
    return uvec3(pixel - y * width, y, tap - pixel * channels);
#else
    return uvec3(0u, 0u, tap);
#endif
}

uint offset_of(uvec3 place, uvec4 strides, bool taps_touch) {
    return place.x * strides.x + place.y * strides.y + place.z * (taps_touch ? 1u : strides.z);
}

// Padding, and taps past the depth, are zero.
uvec4 source_cell(Row row, uint first_tap) {
    uvec4 cell = uvec4(0u);
    FOR_UNROLLED(i, SOURCE_VECTORS == 1 ? 1 : CELL) {
        uint tap = first_tap + uint(i);
        uvec3 place = tap_at(tap) * uvec3(p.dilation, 1u);
        uint at = row.start + offset_of(place, p.source_strides, SOURCE_VECTORS == 1);
        bvec2 inside = WINDOWED == 1 ? lessThan(row.corner + place.xy, p.source_size) : bvec2(true);
        if (all(bvec3(inside, tap < p.depth))) {
#if SOURCE_VECTORS
            cell = WIDENED(source[at / uint(CELL)]);
#else
            set_lane(DTYPE, cell, i, ELEMENT(source, at));
#endif
        }
    }
    return cell;
}

uvec4 weight_cell(uint start, uint first_tap) {
    const bool TAPS_TOUCH = WEIGHT_VECTORS == 1 && CELL_COLUMNS == 1;
    uvec4 cell = uvec4(0u);
    FOR_UNROLLED(i, WEIGHT_VECTORS == 1 ? 1 : CELL) {
        uint tap = first_tap + uint(i);
        uint at = start + offset_of(tap_at(tap), p.weight_strides, TAPS_TOUCH);
        if (tap < p.depth) {
#if WEIGHT_VECTORS
            cell = WIDENED(weights[at / uint(CELL)]);
#else
            set_lane(DTYPE, cell, i, ELEMENT(weights, at));
#endif
        }
    }
    return cell;
}

// Of a cell of four.
vec4 values_of(uvec4 cell) {
    if (DTYPE == FLOAT32) return uintBitsToFloat(cell);
    return vec4(unpackHalf2x16(cell.x), unpackHalf2x16(cell.y));
}
