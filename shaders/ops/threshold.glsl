// Comparison by bits, which is exact for subnormals and leaves NaNs outside both infinities.
#ifndef THRESHOLD_GLSL
#define THRESHOLD_GLSL

#include "numbers.glsl"

// An integer, modulo 2^32, that grows with the element's value. Both zeros give 0.
uint order_of(int dtype, uint bits) {
    if (!IS_FLOAT(dtype)) return uint(integer_of(dtype, bits));
    uint magnitude = bits & (mask_of(dtype) >> 1);
    return mix(0u - magnitude, magnitude, bits == magnitude);
}

// The first choice if the element's `order_of` is in the range, and else the second.
uint choose_by_order(int dtype, uint bits, uvec2 range, uvec2 choices) {
    return mix(choices.y, choices.x, order_of(dtype, bits) - range.x <= range.y - range.x);
}

#endif
