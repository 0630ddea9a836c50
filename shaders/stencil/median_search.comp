#version 310 es
// The median under a large footprint: the largest key with at most RANK keys below it, found a bit
// at a time. A cell's constant is all ones inside the footprint. A block is one row.
#include "schedule.glsl"
#include "keys.glsl"

// One in each lane where a is below b. Paired lanes differ by at most 255.
uint is_below(uint a, uint b) {
    return PAIRED != 0 ? (b + 255u * ONES - a) >> 8 & ONES : uint(a < b);
}

void compute() {
    Value found[VALUES];
    FOR_UNROLLED(i, VALUES) found[i] = LOWEST_KEY;
    FOR_ROLLED(bits_found, BITS_OF(SOURCE)) {
        int bit = BITS_OF(SOURCE) - 1 - bits_found;
        uint counts[VALUES];
        FOR_UNROLLED(i, VALUES) counts[i] = 0u;
        FOR_ROLLED(dy, HEIGHT) {
            need_row(dy - TOP);
            FOR_UNROLLED(i, VALUES) {
                FOR_ACROSS(dx, WIDTH) {
                    Value key = tap(dy - TOP, i + (dx - LEFT) * CHANNELS);
                    uint below = is_below(key, found[i] | ONES << bit);
                    counts[i] += MASKED != 0 ? below & constant_word(dy * WIDTH + dx) : below;
                }
            }
        }
        FOR_UNROLLED(i, VALUES) {
            found[i] |= is_below(counts[i], ONES * uint(RANK + 1)) << bit;
        }
    }
    FOR_UNROLLED(i, VALUES) emit(0, i, finish(found[i], i));
}
