// The gain for a standard deviation that the host does not know.
#ifndef NORMALIZE_GLSL
#define NORMALIZE_GLSL

#include "floats.glsl"

// The bits of 1 / x, correctly rounded: a driver's own division may be off by 2.5 ULPs.
uint reciprocal_bits(uint x) {
    uint magnitude = x & ~SIGN_BIT;
    uint quotient = floatBitsToUint(divide_exactly(1.0, uintBitsToFloat(magnitude)));
    quotient = mix(quotient, INFINITY_BITS, magnitude == 0u);
    quotient = mix(quotient, 0u, magnitude == INFINITY_BITS);
    return mix(quotient | (x & SIGN_BIT), x, magnitude > INFINITY_BITS);
}

#endif
