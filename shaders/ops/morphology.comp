#version 310 es
// The largest or the smallest value under a footprint: dilate and erode.
#include "../stencil/schedule.glsl"
// NaNs lie at the end that wins, and so spread.
#define NANS_FIRST (LARGEST == 0)
#include "../stencil/keys.glsl"

const Value IDENTITY = LARGEST != 0 ? LOWEST_KEY : HIGHEST_KEY;

Value combine(Value a, Value b) {
    return LARGEST != 0 ? greater(a, b) : lesser(a, b);
}

// A small footprint is part of the shader, a bit for each cell.
bool counts(int cell) {
    return MASKED != 0 || ((cell < 31 ? FIRST_CELLS : LAST_CELLS) >> cell % 31 & 1) != 0;
}

// In a large one, a cell's word is all ones inside. Outside, the identity stands in.
Value accumulate(Value best, Value key, int cell) {
    uint inside = MASKED != 0 ? formula_word(cell) : ~0u;
    return combine(best, (key & inside) | (IDENTITY & ~inside));
}

#ifdef SLAB_SLICES
// A launch takes one slab of a huge footprint, whose first slice follows its cells' words.
#define SLICES SLAB_SLICES
#define FIRST_SLICE int(formula_word(SLICES * HEIGHT * WIDTH))

// Earlier slabs have stored their result. Requantising keeps the order, so it can be compared.
uint finish_slab(Value key, int element) {
    uint address = row_address(p.dest, origin.y, origin.z) + uint(origin.x) * uint(STORED_BYTES);
    uint earlier = lane_of(STORED, dest[address >> 2], int(address & 3u) / STORED_BYTES);
    uint own = finish(key, element);
    bool wins = FIRST_SLICE == 0 || combine(as_key(own), as_key(earlier)) == as_key(own);
    return mix(earlier, own, wins);
}
#define finish finish_slab
#elif defined(SLICES_BEFORE)
#define SLICES (SLICES_BEFORE + 1 + SLICES_AFTER)
#define FIRST_SLICE 0
#endif

#if MASKED
#define FOR_SLICES FOR_ROLLED
#else
#define FOR_SLICES FOR_ACROSS
#endif

#if SEPARABLE
#include "../stencil/separable.glsl"
#else
#include "../stencil/dense.glsl"
#endif
