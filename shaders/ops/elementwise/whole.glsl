// Floats rounded to whole numbers.
#ifndef ELEMENTWISE_WHOLE_GLSL
#define ELEMENTWISE_WHOLE_GLSL

#include "specials.glsl"

// A subnormal becomes the least normal number, which rounds alike and which no driver flushes.
float unflushable(float x) {
    uint magnitude = magnitude_bits(x);
    return with_sign_of(uintBitsToFloat(max(magnitude, min(magnitude, 1u) << 23)), x);
}

// From 2^23 up, x is whole already, or not finite.
float whole_of(float x, float rounded) {
    return mix(with_sign_of(rounded, x), x, magnitude_bits(x) >= 0x4b000000u);
}

float pointwise_ceil(float x) {
    return whole_of(x, ceil(unflushable(x)));
}

float pointwise_floor(float x) {
    return whole_of(x, floor(unflushable(x)));
}

float pointwise_round(float x) {
    return whole_of(x, roundEven(x));
}

float pointwise_trunc(float x) {
    return whole_of(x, trunc(x));
}

#endif
