// What the normalisation layers share.
#ifndef NORMS_GLSL
#define NORMS_GLSL

#include "floats.glsl"

// 1 / sqrt(x). A driver's own is undefined unless x is positive and finite.
float inverse_root(float x) {
    uint bits = floatBitsToUint(x), root = floatBitsToUint(inversesqrt(x));
    root = mix(root, bits >= INFINITY_BITS ? 0u : INFINITY_BITS, bits - 1u >= INFINITY_BITS - 1u);
    return uintBitsToFloat(mix(root, ~SIGN_BIT, bits > INFINITY_BITS));
}

#endif
