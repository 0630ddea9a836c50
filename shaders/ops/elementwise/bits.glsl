// The functions that work on the bits of a dtype of at most 32, and so are exact on every driver.
// Integers wrap, and a bool is 0 or 1. wide_bits.glsl has those for 64 bits.
#ifndef ELEMENTWISE_BITS_GLSL
#define ELEMENTWISE_BITS_GLSL

#include "numbers.glsl"

// Zero for a dtype that has no sign.
uint sign_mask_of(int dtype) {
    return uint(IS_FLOAT(dtype) || IS_SIGNED_INTEGER(dtype)) << (BITS_OF(dtype) - 1);
}

uint infinity_of(int dtype) {
    return dtype == FLOAT16 ? 0x7c00u : INFINITY_BITS;
}

uint pointwise_signbit(int dtype, uint x) {
    return uint((x & sign_mask_of(dtype)) != 0u);
}

uint pointwise_copysign(int dtype, uint x, uint y) {
    return (x & ~sign_mask_of(dtype)) | (y & sign_mask_of(dtype));
}

uint pointwise_positive(int dtype, uint x) {
    return x;
}

uint pointwise_negative(int dtype, uint x) {
    return IS_FLOAT(dtype) ? x ^ sign_mask_of(dtype) : (0u - x) & mask_of(dtype);
}

uint pointwise_abs(int dtype, uint x) {
    if (IS_FLOAT(dtype)) return x & ~sign_mask_of(dtype);
    return mix(x, pointwise_negative(dtype, x), pointwise_signbit(dtype, x) != 0u);
}

uint pointwise_isnan(int dtype, uint x) {
    return IS_FLOAT(dtype) ? uint(pointwise_abs(dtype, x) > infinity_of(dtype)) : 0u;
}

uint pointwise_isinf(int dtype, uint x) {
    return uint(pointwise_abs(dtype, x) == infinity_of(dtype));
}

uint pointwise_isfinite(int dtype, uint x) {
    return uint(pointwise_abs(dtype, x) < infinity_of(dtype));
}

uint pointwise_sign(int dtype, uint x) {
    uint one = from_uint(dtype, 1u);
    uint unit = mix(one, pointwise_negative(dtype, one), pointwise_signbit(dtype, x) != 0u);
    return mix(mix(unit, 0u, pointwise_abs(dtype, x) == 0u), x, pointwise_isnan(dtype, x) != 0u);
}

// Grows with the element's value, and puts -0 just below +0.
uint place_in_order(int dtype, uint x) {
    bool is_reversed = IS_FLOAT(dtype) ? pointwise_signbit(dtype, x) != 0u : false;
    return x ^ mix(sign_mask_of(dtype), mask_of(dtype), is_reversed);
}

// Either NaN, if there is one.
uint unless_nan(int dtype, uint result, uint x, uint y) {
    return mix(mix(result, y, pointwise_isnan(dtype, y) != 0u), x, pointwise_isnan(dtype, x) != 0u);
}

uint pointwise_maximum(int dtype, uint x, uint y) {
    return unless_nan(dtype, mix(x, y, place_in_order(dtype, x) < place_in_order(dtype, y)), x, y);
}

uint pointwise_minimum(int dtype, uint x, uint y) {
    return unless_nan(dtype, mix(x, y, place_in_order(dtype, x) > place_in_order(dtype, y)), x, y);
}

uint pointwise_clip(int dtype, uint x, uint least, uint most) {
    return pointwise_minimum(dtype, pointwise_maximum(dtype, x, least), most);
}

uint pointwise_where(int dtype, uint condition, uint x, uint y) {
    return mix(y, x, condition != 0u);
}

uint pointwise_nextafter(int dtype, uint x, uint y) {
    bool rises = place_in_order(dtype, x) < place_in_order(dtype, y);
    uint next = mix(x - 1u, x + 1u, rises == (pointwise_signbit(dtype, x) == 0u));
    next = mix(next, pointwise_copysign(dtype, 1u, y), pointwise_abs(dtype, x) == 0u);
    bool are_equal = any(bvec2(x == y, pointwise_abs(dtype, x | y) == 0u));
    return unless_nan(dtype, mix(next, y, are_equal), x, y);
}

uint pointwise_bitwise_and(int dtype, uint x, uint y) {
    return x & y;
}

uint pointwise_bitwise_or(int dtype, uint x, uint y) {
    return x | y;
}

uint pointwise_bitwise_xor(int dtype, uint x, uint y) {
    return x ^ y;
}

uint pointwise_bitwise_invert(int dtype, uint x) {
    return x ^ (dtype == BOOL ? 1u : mask_of(dtype));
}

// Taken as unsigned, a negative count is a large one, which shifts every bit out.
uint pointwise_bitwise_left_shift(int dtype, uint x, uint count) {
    return mix((x << (count & 31u)) & mask_of(dtype), 0u, count > 31u);
}

uint pointwise_bitwise_right_shift(int dtype, uint x, uint count) {
    if (!IS_SIGNED_INTEGER(dtype)) return mix(x >> (count & 31u), 0u, count > 31u);
    return uint(integer_of(dtype, x) >> min(count, 31u)) & mask_of(dtype);
}

uint pointwise_square(int dtype, uint x) {
    return (x * x) & mask_of(dtype);
}

// GLSL leaves a negative operand and a zero divisor undefined.
uint pointwise_floor_divide(int dtype, uint x, uint y) {
    uint top = pointwise_abs(dtype, x), bottom = max(pointwise_abs(dtype, y), 1u);
    uint count = top / bottom;
    bool is_negative = pointwise_signbit(dtype, x ^ y) != 0u;
    count = mix(count, 0u - count - uint(count * bottom != top), is_negative);
    return mix(count & mask_of(dtype), 0u, y == 0u);
}

uint pointwise_remainder(int dtype, uint x, uint y) {
    return mix((x - pointwise_floor_divide(dtype, x, y) * y) & mask_of(dtype), 0u, y == 0u);
}

// power^16 * x^(the low four bits of count). A loop would use up llvmpipe's allowance of turns.
uint raised_by_digit(uint power, uint x, uint count) {
    uvec4 factors = mix(uvec4(1u), uvec4(x), notEqual(count & uvec4(8u, 4u, 2u, 1u), uvec4(0u)));
    power *= power * factors.x;
    power *= power * factors.y;
    power *= power * factors.z;
    return power * power * factors.w;
}

uint raised_by_byte(uint power, uint x, uint count) {
    return raised_by_digit(raised_by_digit(power, x, count >> 4), x, count);
}

// A negative count gives the whole part of the power, which is 0 unless x is 1 or -1.
uint pointwise_pow(int dtype, uint x, uint count) {
    uint power = 1u;
    if (BYTES_OF(dtype) == 4) power = raised_by_byte(power, x, count >> 24);
    if (BYTES_OF(dtype) == 4) power = raised_by_byte(power, x, count >> 16);
    if (BYTES_OF(dtype) >= 2) power = raised_by_byte(power, x, count >> 8);
    bool is_fraction = all(bvec2(pointwise_signbit(dtype, count), pointwise_abs(dtype, x) != 1u));
    return mix(raised_by_byte(power, x, count) & mask_of(dtype), 0u, is_fraction);
}

#endif
