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
Value weigh(Value key, int cell) {
    uint inside = MASKED != 0 ? formula_word(cell) : ~0u;
    return (key & inside) | (IDENTITY & ~inside);
}

#if SEPARABLE
#include "../stencil/separable.glsl"
#else
#include "../stencil/dense.glsl"
#endif
