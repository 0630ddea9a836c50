// Squares and their roots.
#ifndef ELEMENTWISE_ROOTS_GLSL
#define ELEMENTWISE_ROOTS_GLSL

#include "specials.glsl"

float pointwise_square(float x) {
    return x * x;
}

// Correctly rounded, for a positive and finite number.
float root_exactly(float x) {
    int exponent;
    uint mantissa = mantissa_of(x, exponent);
    mantissa <<= ~exponent & 1;
    // The estimate is within a few units, so its remainder is exact although the products wrap.
    float estimate = sqrt(float(mantissa) * 8388608.0);
    uint root = uint(estimate), square = mantissa << 23;
    root += uint(int(floor(float(int(square - root * root)) * 0.5 / estimate)));
    root += uint(int(square - root * root) > int(root));
    return uintBitsToFloat((uint((exponent + 125) >> 1) << 23) + root);
}

float pointwise_sqrt(float x) {
    bool is_its_own_root = magnitude_bits(x) - 1u >= INFINITY_BITS - 1u;
    return or_nan(mix(root_exactly(x), x, is_its_own_root), is_below_zero(x));
}

float pointwise_hypot(float x, float y) {
    Sides sides = sides_of(x, y);
    float root = root_exactly(sides.larger * sides.larger + sides.smaller * sides.smaller);
    float larger = uintBitsToFloat(max(magnitude_bits(x), magnitude_bits(y)));
    float result = mix(times_two_to(root, sides.exponent), larger, sides.smaller == 0.0);
    bool has_infinity = any(bvec2(is_either_infinity(x), is_either_infinity(y)));
    return or_infinity(or_nan(result, has_nan(x, y)), has_infinity);
}

#endif
