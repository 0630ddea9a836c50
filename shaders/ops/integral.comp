#version 310 es
// The integral image, written once. A workgroup takes a band of RUN rows, a tile at a time, and is
// given the sum of each column above it, which joins its first row. Each invocation sums a run of
// RUN elements across, which are whole pixels, and then a column of the tile down.
#include "common.glsl"
#include "bytes.glsl"
#include "loops.glsl"
#include "numbers.glsl"

// The runs in each row of a tile.
const int RUNS = GROUP_SIZE / RUN;
const int ITEM = BYTES_OF(DTYPE), VECTORS = (RUN * ITEM + 15) / 16;

layout(local_size_x = GROUP_SIZE) in;

// Positions and strides count elements.
PARAMETERS {
    uvec2 by_bands;
    uint first_group, bands, first_band;
    uint row_length, height, plane_stride, above_stride;
    // Of the first plane's first row, and of what lies above its first band.
    uint source_start, dest_start, above_start;
    uint last_vector;
} p;

#if IS_FLOAT(DTYPE)
#define Number float
#define number_of to_float
#else
#define Number uint
#define number_of to_uint
#endif

OUTPUT(0) Dest { Number dest[]; };
INPUT(1) Source { uvec4 source[]; };
INPUT(2) Above { Number above[]; };

// It has each invocation's first sum, then each one's second, and so on. With the gaps, a row of
// the tile lies in different banks too.
const int PITCH = GROUP_SIZE + 2;
shared Number tile[RUN * PITCH], run_totals[GROUP_SIZE * CHANNELS];
// The sums above a tile, with a gap after each run. Every invocation loads one, since a whole run
// of them would cost too many registers.
shared Number tops[GROUP_SIZE + RUNS];

// An invocation's part of a tile.
struct Loaded {
    uvec4 vectors[VECTORS + 1];
    Number above;
};

// What lies past the end of a row or of the image may be anything: no stored sum includes it.
Loaded load(uint run_start, uint above_index, bool has_above) {
    Loaded loaded;
    FOR_UNROLLED(i, VECTORS + 1) {
        loaded.vectors[i] = source[min(run_start / uint(16 / ITEM) + uint(i), p.last_vector)];
    }
    loaded.above = Number(0);
    if (has_above) loaded.above = above[above_index];
    return loaded;
}

void sum_across(uvec4 vectors[VECTORS], inout Number carry[CHANNELS]) {
    int local = int(gl_LocalInvocationIndex), own = local % RUNS;
    Number sums[RUN];
    FOR_UNROLLED(i, RUN) sums[i] = Number(0);
    SHARED_BARRIER();
    if (local < RUNS) {
        FOR_UNROLLED(i, RUN) sums[i] = tops[local * (RUN + 1) + i];
    }
    FOR_UNROLLED(i, RUN) {
        sums[i] += number_of(DTYPE, lane_of(DTYPE, vectors[i * ITEM / 16], i % (16 / ITEM)));
        if (i >= CHANNELS) sums[i] += sums[max(i - CHANNELS, 0)];
    }
    FOR_UNROLLED(c, CHANNELS) run_totals[local * CHANNELS + c] = sums[RUN - CHANNELS + c];
    SHARED_BARRIER();
    Number before[CHANNELS];
    FOR_UNROLLED(c, CHANNELS) {
        Number total = Number(0), earlier = Number(0);
        FOR_UNROLLED(run, RUNS) {
            earlier = run == own ? total : earlier;
            total += run_totals[(local - own + run) * CHANNELS + c];
        }
        before[c] = carry[c] + earlier;
        carry[c] += total;
    }
    FOR_UNROLLED(i, RUN) tile[i * PITCH + local] = before[i % CHANNELS] + sums[i];
    SHARED_BARRIER();
}

// The first row has all above it, so it is added last: a float then has one rounding of that size.
void sum_down(uint index, int rows) {
    int local = int(gl_LocalInvocationIndex), top = local % RUN * PITCH + local / RUN;
    Number first = tile[top], rest = Number(0);
    FOR_UNROLLED(row, RUN) {
        if (row > 0) rest += tile[top + row * RUNS];
        if (row < rows) dest[index + uint(row) * p.row_length] = first + rest;
    }
}

void main() {
    const uint WIDTH = uint(GROUP_SIZE);
    uint local = gl_LocalInvocationIndex, plane = divide(GROUP_INDEX, p.by_bands);
    uint band = p.first_band + GROUP_INDEX - plane * p.bands;
    uint start = plane * p.plane_stride + band * uint(RUN) * p.row_length;
    uint run_start = p.source_start + start + local / uint(RUNS) * p.row_length;
    run_start += local % uint(RUNS) * uint(RUN);
    uint above_start = p.above_start + plane * p.above_stride + band * p.row_length;

    Number carry[CHANNELS];
    FOR_UNROLLED(c, CHANNELS) carry[c] = Number(0);
    Loaded next = load(run_start, above_start + local, band > 0u && local < p.row_length);
    for (uint left = 0u; left < p.row_length; left += WIDTH) {
        uint x = left + local, skip = (run_start + left) * uint(ITEM) % 16u;
        uvec4 vectors[VECTORS];
        FOR_UNROLLED(i, VECTORS) vectors[i] = shifted(next.vectors[i], next.vectors[i + 1], skip);
        tops[local + local / uint(RUN)] = next.above;
        // The next tile is on its way while this one is summed.
        bool has_above = band > 0u && x + WIDTH < p.row_length;
        next = load(run_start + left + WIDTH, above_start + x + WIDTH, has_above);
        sum_across(vectors, carry);
        int rows = x < p.row_length ? int(p.height) - int(band) * RUN : 0;
        sum_down(p.dest_start + start + x, rows);
    }
}
