#version 310 es
// The largest or the smallest value under a footprint: dilate and erode.
#include "schedule.glsl"
#include "keys.glsl"

const Value IDENTITY = LARGEST != 0 ? 0u : HIGHEST_KEY;

Value combine(Value a, Value b) {
    return LARGEST != 0 ? greater(a, b) : lesser(a, b);
}

// A cell's constant is all ones inside the footprint. Outside it, the identity stands in.
Value weigh(Value key, int cell) {
    uint inside = SEPARABLE != 0 ? ~0u : constant_word(cell);
    return (key & inside) | (IDENTITY & ~inside);
}

#if SEPARABLE
#include "separable.glsl"
#else
#include "dense.glsl"
#endif
