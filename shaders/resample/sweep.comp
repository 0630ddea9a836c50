#version 310 es
// Both passes at once, for 8-bit pixels. An invocation sweeps down RUN columns of the result, with
// their weights in registers. What it makes of each source row goes straight into the sums of the
// OPEN_ROWS output rows whose windows hold that row, so there is no intermediate image.
#include "pass.glsl"

#define RUN_BYTES (RUN * CHANNELS)
#define RAGGED 1
#include "../sample/runs.glsl"

INPUT(0) Source { uvec2 source[]; };
// For the start of the result and after each of its rows, x is the next source row to be read.
// Then, for each source row, its weights in the open rows.
INPUT(3) Rows { uvec4 rows[]; };

// The run's windows have TAPS each, and start LEADS pixels into one stretch of a source row. Those
// distances are constants, so the windows share the work of taking the stretch apart.
const int STRETCH_WORDS = ((LEADS[RUN - 1] + TAPS) * CHANNELS + 3) / 4;
const int LOADS = (STRETCH_WORDS + 3) / 2;
const int WEIGHT_VECTORS = (RUN * TAPS + 3) / 4, ROW_VECTORS = (OPEN_ROWS + 3) / 4;

uvec4 weights[WEIGHT_VECTORS];
uvec2 loaded[LOADS];
uint stretch[STRETCH_WORDS];
Sums sums[OPEN_ROWS * RUN];

// What lies outside the image has no weight, but may be outside the binding too.
void load_stretch(uint start) {
    uint first = uint(int(start) >> 3), last = 2u * p.last_vector + 1u;
    FOR_UNROLLED(i, LOADS) loaded[i] = source[min(first + uint(i), last)];
}

uint loaded_word(uint start, int i) {
    return mix(loaded[i / 2][i % 2], loaded[(i + 1) / 2][(i + 1) % 2], (start & 4u) != 0u);
}

void align_stretch(uint start) {
    FOR_UNROLLED(i, STRETCH_WORDS) {
        stretch[i] = spliced(loaded_word(start, i), loaded_word(start, i + 1), start % 4u * 8u);
    }
}

uint element_at(int pixel, int channel) {
    int byte = pixel * CHANNELS + min(channel, CHANNELS - 1);
    return byte_of(stretch[byte / 4], byte % 4);
}

// The pass across, for a pixel of the run.
uvec4 filtered(int x) {
    Sums sum = NO_SUMS;
    FOR_UNROLLED(tap, TAPS) {
        int i = x * TAPS + tap;
        uvec4 bits = uvec4(EACH(element_at, LEADS[x] + tap, ivec4(0, 1, 2, 3)));
        sum += weighted(bits, weights[i / 4][i % 4]);
    }
    return results_of(sum);
}

void add_row(uint row) {
    uint first = uint(p.size.y + 1) + row * uint(ROW_VECTORS);
    FOR_UNROLLED(x, RUN) {
        uvec4 bits = filtered(x);
        FOR_UNROLLED(i, OPEN_ROWS) {
            sums[i * RUN + x] += weighted(bits, rows[first + uint(i / 4)][i % 4]);
        }
    }
}

void store_first_row(uint start, int pixels) {
    Run run = Run(uvec4(0), first_bytes(min(pixels, RUN) * CHANNELS));
    FOR_UNROLLED(x, RUN) {
        uvec4 bits = results_of(sums[x]);
        FOR_UNROLLED(i, CHANNELS) set_lane(DEST, run.words, x * CHANNELS + i, bits[i]);
    }
    if (SHIFTED == 0 && pixels >= RUN) store_inner_run(run, start, 0u);
    else store_run(run, start);
}

void main() {
    Tile tile = tile_of_group();
    int run = tile.place.x * GROUP_SIZE + int(gl_LocalInvocationID.x);
    int runs = (p.size.x + RUN - 1) / RUN;
    if (run >= runs) return;
    uint column = tile.source + table[run].x * uint(CHANNELS), pitch = uint(p.source_steps.z);
    FOR_UNROLLED(i, WEIGHT_VECTORS) weights[i] = table[(i + 1) * runs + run];
    FOR_UNROLLED(i, OPEN_ROWS * RUN) sums[i] = NO_SUMS;

    int top = tile.place.y * p.tile_size, bottom = min(top + p.tile_size, p.size.y);
    // The tile's first row opens so much earlier.
    int first = max(top - (OPEN_ROWS - 1), 0);
    uint row = rows[first].x;
    load_stretch(column + row * pitch);
    for (int y = first; y < bottom; y++) {
        for (uint end = rows[y + 1].x; row < end; row++) {
            align_stretch(column + row * pitch);
            // The next row is on its way while this one is filtered.
            load_stretch(column + (row + 1u) * pitch);
            add_row(row);
        }
        uint start = tile.dest + uint(y * p.dest_steps.z + run * RUN_BYTES);
        if (y >= top) store_first_row(start, p.size.x - run * RUN);
        FOR_UNROLLED(i, (OPEN_ROWS - 1) * RUN) sums[i] = sums[i + RUN];
        FOR_UNROLLED(x, RUN) sums[(OPEN_ROWS - 1) * RUN + x] = NO_SUMS;
    }
}
