// What the float functions in this folder share.
//
// They ask a driver only to add and multiply, and to divide or take the root of numbers of ordinary
// size. Special values and subnormals are found by their bits. Nothing branches or loops, so a
// function can be repeated in any shader; what it computes for a special value is thrown away.
#ifndef ELEMENTWISE_SPECIALS_GLSL
#define ELEMENTWISE_SPECIALS_GLSL

#include "expr.glsl"

const uint BITS_OF_ONE = 0x3f800000u;

bool has_sign_bit(float value) {
    return floatBitsToInt(value) < 0;
}

bool is_either_zero(float value) {
    return magnitude_bits(value) == 0u;
}

bool is_either_infinity(float value) {
    return magnitude_bits(value) == INFINITY_BITS;
}

// Also true for a NaN with its sign bit set.
bool is_below_zero(float value) {
    return floatBitsToUint(value) > SIGN_BIT;
}

bool has_nan(float x, float y) {
    return max(magnitude_bits(x), magnitude_bits(y)) > INFINITY_BITS;
}

float with_sign_bit(float value, bool is_set) {
    return uintBitsToFloat(magnitude_bits(value) | mix(0u, SIGN_BIT, is_set));
}

float with_sign_of(float value, float other) {
    return uintBitsToFloat(magnitude_bits(value) | (floatBitsToUint(other) & SIGN_BIT));
}

float or_nan(float value, bool condition) {
    return uintBitsToFloat(mix(floatBitsToUint(value), 0x7fc00000u, condition));
}

float or_infinity(float value, bool condition) {
    return uintBitsToFloat(mix(floatBitsToUint(value), INFINITY_BITS, condition));
}

// value * 2^power, for a value that is zero, or positive and normal. Underflow gives zero.
float times_two_to(float value, int power) {
    uint bits = floatBitsToUint(value);
    int exponent = mix(int(bits >> 23) + power, 0, bits == 0u);
    bits = mix(bits + (uint(power) << 23), INFINITY_BITS, exponent >= 255);
    return uintBitsToFloat(mix(bits, 0u, exponent <= 0));
}

// The magnitudes of two numbers, both divided by 2^exponent so that the larger is about 2^23.
struct Sides {
    float larger, smaller;
    int exponent;
};

Sides sides_of(float x, float y) {
    uint first = magnitude_bits(x), second = magnitude_bits(y);
    int high, low;
    uint larger = mantissa_of(uintBitsToFloat(max(first, second)), high);
    uint smaller = mantissa_of(uintBitsToFloat(min(first, second)), low);
    return Sides(float(larger), times_two_to(float(smaller), low - high), high - 150);
}

#endif
