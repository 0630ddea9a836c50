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

// The medians around an element and the one a pixel to its right, which share most of their work.
// Once the calls are unrolled, they also share their sorted columns with each other.
uvec2 medians(int row, int element) {
    Value cells[HEIGHT * (WIDTH + 1)];
    FOR_UNROLLED(cell, HEIGHT * (WIDTH + 1)) {
        int dy = cell % HEIGHT - TOP, dx = cell / HEIGHT - LEFT;
        // A block's last element has no partner, and nothing was loaded for one.
        cells[cell] = tap(row + dy, min(element + dx * CHANNELS, VALUES - 1 + RIGHT * CHANNELS));
    }
#define CELL(row, column) cells[column * HEIGHT + row]
#include "network"
}

void compute() {
    FOR_UNROLLED(row, ROWS) {
        FOR_EACH_VALUE(i) {
            if (i / CHANNELS % 2 != 0) continue;
            uvec2 keys = medians(row, i);
            emit(row, i, finish(keys.x, i));
            if (i + CHANNELS < VALUES) emit(row, i + CHANNELS, finish(keys.y, i + CHANNELS));
        }
    }
}
#endif
