#version 310 es
// The median under a footprint.
#include "../stencil/schedule.glsl"
#include "../stencil/keys.glsl"

#if SEARCHES
// Under a large one: the largest key with at most RANK keys below it, found a bit at a time. A
// cell's word is all ones inside the footprint. A block is one row.

// One in each lane where a is below b. Paired lanes differ by at most 255.
uint is_below(uint a, uint b) {
    return PAIRED != 0 ? (b + 255u * ONES - a) >> 8 & ONES : uint(a < b);
}

// Column by column, only a block's width of keys is needed at a time.
#if FEW_REGISTERS
#define FOR_TAPS FOR_ACROSS(dx, WIDTH) FOR_UNROLLED(i, VALUES)
#else
#define FOR_TAPS FOR_UNROLLED(i, VALUES) FOR_ACROSS(dx, WIDTH)
#endif

void compute() {
    Value found[VALUES];
    FOR_UNROLLED(i, VALUES) found[i] = LOWEST_KEY;
    FOR_ROLLED(bits_found, BITS_OF(SOURCE)) {
        int bit = BITS_OF(SOURCE) - 1 - bits_found;
        uint counts[VALUES];
        FOR_UNROLLED(i, VALUES) counts[i] = 0u;
        FOR_ROLLED(dy, HEIGHT) {
            need_row(dy - TOP);
            FOR_TAPS {
                Value key = tap(dy - TOP, i + (dx - LEFT) * CHANNELS);
                uint below = is_below(key, found[i] | ONES << bit);
                counts[i] += MASKED != 0 ? below & formula_word(dy * WIDTH + dx) : below;
            }
        }
        FOR_UNROLLED(i, VALUES) {
            found[i] |= is_below(counts[i], ONES * uint(RANK + 1)) << bit;
        }
    }
    FOR_UNROLLED(i, VALUES) emit(0, i, finish(found[i], i));
}
#else
// Under a small one: a selection network that the host derives from it.
#include "../median/exchange.glsl"

// A block's pixels are cut into tiles, each of one channel, whose medians share most of their work.
// Neighbouring tiles also share their sorted columns, which compilers see for themselves.
const int TILE_STEP = TILE_COLUMNS * CHANNELS;
const int TILES_ACROSS = VALUES / TILE_STEP * CHANNELS + min(VALUES % TILE_STEP, CHANNELS);
const int TILES = TILES_ACROSS * ((ROWS + TILE_ROWS - 1) / TILE_ROWS);

void find_medians(int tile) {
    int across = tile % TILES_ACROSS, row = tile / TILES_ACROSS * TILE_ROWS;
    int element = across / CHANNELS * TILE_STEP + across % CHANNELS;
    const int COLUMN = HEIGHT + TILE_ROWS - 1;
    Value cells[COLUMN * (WIDTH + TILE_COLUMNS - 1)], medians[TILE_ROWS * TILE_COLUMNS];
    FOR_UNROLLED(i, cells.length()) {
        int y = row + i % COLUMN - TOP, x = element + (i / COLUMN - LEFT) * CHANNELS;
        // A tile may reach past its block, where nothing was loaded and nothing is kept.
        cells[i] = tap(min(y, ROWS - 1 + BOTTOM), min(x, VALUES - 1 + RIGHT * CHANNELS));
    }
#define CELL(dx, dy) cells[dx * COLUMN + dy]
#define RESULT(dx, dy, key) medians[dx * TILE_ROWS + dy] = key;
#include "network"
    FOR_UNROLLED(i, medians.length()) {
        int y = row + i % TILE_ROWS, x = element + i / TILE_ROWS * CHANNELS;
        if (y < ROWS && x < VALUES) emit(y, x, finish(medians[i], x));
    }
}

// Written out: compilers ignore UNROLL on so long a body, and then keep the rows in memory.
// One that INLINES_LITTLE would make several calls a subroutine, to the same effect, so it loops.
#define ONE(n) if (n < TILES) find_medians(n);
#define FOUR(n) ONE(n) ONE(n + 1) ONE(n + 2) ONE(n + 3)

void compute() {
#if defined(KEEP_LOOPS) || defined(INLINES_LITTLE) || !IN_BLOCKS
    for (int tile = 0; tile < TILES; tile++) find_medians(tile);
#else
    FOR_UNROLLED(i, (TILES + 7) / 8) {
        FOUR(8 * i) FOUR(8 * i + 4)
    }
#endif
}
#endif
