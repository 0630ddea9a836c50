// Computes a tile and stores it. Runs that do not fill aligned words or vectors are RAGGED.
#include "bytes.glsl"

#if STEP == DIRECT
#include "taps.glsl"
#else
INPUT(0) Sums { Sum accumulated[]; };
#endif

#define RUN_BYTES (RUN * CELL_BYTES)

#if RUN_BYTES == 16 && !RAGGED
OUTPUT(1) Result { uvec4 result[]; };
#elif RUN_BYTES == 8 && !RAGGED
OUTPUT(1) Result { uvec2 result[]; };
#else
OUTPUT(1) Result { uint result[]; };
#endif

struct Run {
    uvec4 words;
    // The bits to write, less those of an undefined border or of the overlap.
    uvec4 mask;
};

Run compute_run(uint index, Tile tile, int row) {
    Run run = Run(uvec4(0), uvec4(0));
    UNROLL for (int x = 0; x < RUN; x++) {
        Window window = window_of(tile.corner, ivec2(x, row));
        Sum sums[LANES];
#if STEP == DIRECT
        sum_taps(tile, window, sums);
#else
        sums[0] = accumulated[index];
#endif
        ivec2 margin = min(window.first, p.source_size - window.first - window.count);
        bool is_undefined = BORDER == UNDEFINED && min(margin.x, margin.y) < 0;
        uint mask = is_undefined || (x < RUN - 1 && x < tile.overlap.x) ? 0u : mask_of(DTYPE);
        UNROLL for (int lane = 0; lane < LANES; lane++) {
            set_lane(DTYPE, run.words, x * LANES + lane, result_of(sums[lane], window.total));
            set_lane(DTYPE, run.mask, x * LANES + lane, mask);
        }
    }
    return run;
}

// Word `i` of what `words` become when they start `shift` bits into a word.
uint word_after(uint shift, uvec4 words, int i) {
    uint carried = i > 0 ? words[max(i - 1, 0)] >> 1 >> (31u - shift) : 0u;
    return (i < 4 ? words[min(i, 3)] << shift : 0u) | carried;
}

void store_run(Run run, uint byte) {
#if RUN_BYTES == 16 && !RAGGED
    if (BORDER == UNDEFINED) run.words ^= (run.words ^ result[byte / 16u]) & ~run.mask;
    result[byte / 16u] = run.words;
#elif RUN_BYTES == 8 && !RAGGED
    if (BORDER == UNDEFINED) run.words.xy ^= (run.words.xy ^ result[byte / 8u]) & ~run.mask.xy;
    result[byte / 8u] = run.words.xy;
#else
    const bool IS_SHIFTED = RAGGED == 1 && CELL_BYTES % 4 != 0;
    uint shift = IS_SHIFTED ? byte % 4u * 8u : 0u;
    UNROLL for (int i = 0; i < (RUN_BYTES + (IS_SHIFTED ? 6 : 0)) / 4; i++) {
        uint mask = word_after(shift, run.mask, i);
        STORE_WORD(result[byte / 4u + uint(i)], word_after(shift, run.words, i), mask)
    }
#endif
}

void main() {
    uint index = GROUP_INDEX * uint(GROUP_SIZE) + gl_LocalInvocationIndex;
    if (index >= p.count) return;
    Tile tile = tile_of(index);
    Run runs[ROWS];
    UNROLL for (int y = 0; y < ROWS; y++) runs[y] = compute_run(index, tile, y * STACK);
    UNROLL for (int y = 0; y < ROWS; y++) {
        uint row = tile.plane * p.output_size.y + uint(tile.corner.y + y * STACK);
        uint cell = (row * p.output_size.x + uint(tile.corner.x)) * CELLS_PER_PIXEL + tile.cell;
        uint byte = cell * uint(CELL_BYTES) - p.output_offset;
        if (y * STACK >= tile.overlap.y) store_run(runs[y], byte);
    }
}
