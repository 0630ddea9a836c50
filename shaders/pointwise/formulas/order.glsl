// Comparison by bits, which is exact for subnormals and leaves NaNs outside both infinities.
#ifndef ORDER_GLSL
#define ORDER_GLSL

#include "numbers.glsl"

// An integer, modulo 2^32, that grows with the element's value. Both zeros give 0.
uint order_of(int dtype, uint bits) {
    if (!IS_FLOAT(dtype)) return uint(integer_of(dtype, bits));
    uint magnitude = bits & (mask_of(dtype) >> 1);
    return bits == magnitude ? magnitude : 0u - magnitude;
}

#endif
