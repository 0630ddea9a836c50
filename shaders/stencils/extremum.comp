#version 310 es
// The largest or the smallest value under a footprint: dilate and erode.
#include "schedule.glsl"
#include "keys.glsl"

Value combine(Value a, Value b) {
    return LARGEST != 0 ? greater(a, b) : lesser(a, b);
}

#if SEPARABLE
#include "separable.glsl"
#else
// A cell's constant is all ones inside the footprint. Outside it, the key that never wins stands in.
Value weigh(Value key, int cell) {
    uint inside = constant_word(cell);
    return LARGEST != 0 ? key & inside : key | (HIGHEST_KEY & ~inside);
}

#include "dense.glsl"
#endif
