// The functions of bits.glsl and ../arithmetic.glsl, for int64 and uint64.
#ifndef ELEMENTWISE_WIDE_BITS_GLSL
#define ELEMENTWISE_WIDE_BITS_GLSL

#include "../wide.glsl"

const uvec2 WIDE_ZERO = uvec2(0u), WIDE_ONE = uvec2(1u, 0u);

uvec2 wide_if(bool condition, uvec2 x, uvec2 otherwise) {
    return mix(otherwise, x, bvec2(condition));
}

// An integer of at most 32 bits, in 64.
uvec2 wide_integer_of(int dtype, uvec2 x) {
    int value = integer_of(dtype, x.x);
    return uvec2(value, IS_SIGNED_INTEGER(dtype) ? value >> 31 : 0);
}

bool wide_is_negative(int dtype, uvec2 x) {
    return dtype == INT64 ? x.y >= SIGN_BIT : false;
}

bool wide_is_less(int dtype, uvec2 x, uvec2 y) {
    uint bias = dtype == INT64 ? SIGN_BIT : 0u;
    return mix((x.y ^ bias) < (y.y ^ bias), x.x < y.x, x.y == y.y);
}

uvec2 wide_difference(uvec2 x, uvec2 y) {
    return uvec2(x.x - y.x, x.y - y.y - uint(x.x < y.x));
}

uvec2 wide_product(uvec2 x, uvec2 y) {
    uint high, low;
    umulExtended(x.x, y.x, high, low);
    return uvec2(low, high + x.x * y.y + x.y * y.x);
}

// The dtype's lowest value, or its highest.
uvec2 wide_limit(int dtype, bool is_lowest) {
    return wide_if(is_lowest, WIDE_ZERO, ~WIDE_ZERO) ^ uvec2(0u, dtype == INT64 ? SIGN_BIT : 0u);
}

uvec2 pointwise_positive(int dtype, uvec2 x) {
    return x;
}

uvec2 pointwise_negative(int dtype, uvec2 x) {
    return negated(x);
}

uvec2 pointwise_abs(int dtype, uvec2 x) {
    return wide_if(wide_is_negative(dtype, x), negated(x), x);
}

uvec2 pointwise_sign(int dtype, uvec2 x) {
    return wide_if(wide_is_negative(dtype, x), ~WIDE_ZERO, uvec2(x != WIDE_ZERO, 0u));
}

uvec2 pointwise_maximum(int dtype, uvec2 x, uvec2 y) {
    return wide_if(wide_is_less(dtype, x, y), y, x);
}

uvec2 pointwise_minimum(int dtype, uvec2 x, uvec2 y) {
    return wide_if(wide_is_less(dtype, x, y), x, y);
}

uvec2 pointwise_clip(int dtype, uvec2 x, uvec2 least, uvec2 most) {
    return pointwise_minimum(dtype, pointwise_maximum(dtype, x, least), most);
}

uvec2 pointwise_where(int dtype, uvec2 condition, uvec2 x, uvec2 y) {
    return wide_if(condition.x != 0u, x, y);
}

uvec2 pointwise_add(int dtype, uvec2 x, uvec2 y, bool saturate) {
    uvec2 sum = plus(x, y);
    bool falls = wide_is_negative(dtype, y), wraps = wide_is_less(dtype, sum, x) != falls;
    return wide_if(saturate && wraps, wide_limit(dtype, falls), sum);
}

uvec2 pointwise_subtract(int dtype, uvec2 x, uvec2 y, bool saturate) {
    uvec2 difference = wide_difference(x, y);
    bool rises = wide_is_negative(dtype, y), wraps = wide_is_less(dtype, x, difference) != rises;
    return wide_if(saturate && wraps, wide_limit(dtype, !rises), difference);
}

uvec2 pointwise_multiply(int dtype, uvec2 x, uvec2 y, bool saturate) {
    if (!saturate) return wide_product(x, y);
    uvec2 a = pointwise_abs(dtype, x), b = pointwise_abs(dtype, y), highs, lows;
    umulExtended(a, b.yx, highs, lows);
    uvec2 magnitude = wide_product(a, b);
    bool is_negative = wide_is_negative(dtype, x ^ y);
    uvec2 limit = wide_limit(dtype, is_negative);
    // Unless both have a high word, one of `lows` is zero, and adding the other may have carried.
    bool wraps = any(bvec4(min(a.y, b.y) != 0u, highs != WIDE_ZERO, magnitude.y < lows.x + lows.y,
                           wide_is_less(UINT64, limit, magnitude)));
    return wide_if(wraps, limit, wide_product(x, y));
}

uvec2 pointwise_absdiff(int dtype, uvec2 x, uvec2 y, bool saturate) {
    uvec2 gap = wide_difference(pointwise_maximum(dtype, x, y), pointwise_minimum(dtype, x, y));
    return pointwise_minimum(UINT64, gap, wide_limit(dtype, false));
}

uvec2 pointwise_square(int dtype, uvec2 x) {
    return wide_product(x, x);
}

uvec2 pointwise_bitwise_and(int dtype, uvec2 x, uvec2 y) {
    return x & y;
}

uvec2 pointwise_bitwise_or(int dtype, uvec2 x, uvec2 y) {
    return x | y;
}

uvec2 pointwise_bitwise_xor(int dtype, uvec2 x, uvec2 y) {
    return x ^ y;
}

uvec2 pointwise_bitwise_invert(int dtype, uvec2 x) {
    return ~x;
}

int wide_shift_count(uvec2 count) {
    return int(pointwise_minimum(UINT64, count, uvec2(64u, 0u)).x);
}

uvec2 pointwise_bitwise_left_shift(int dtype, uvec2 x, uvec2 count) {
    return shift_left(x, wide_shift_count(count));
}

uvec2 pointwise_bitwise_right_shift(int dtype, uvec2 x, uvec2 count) {
    uint signs = 0u - uint(wide_is_negative(dtype, x));
    return shift_right(x ^ signs, wide_shift_count(count)) ^ signs;
}

float wide_as_float(uvec2 x) {
    return nearest_float(x.y) * 4294967296.0 + nearest_float(x.x);
}

// Moves the next 18 bits of the quotient from `rest` to `count`. The estimate is never too high.
void wide_division_step(inout uvec2 count, inout uvec2 rest, uvec2 divisor) {
    float estimate = wide_as_float(rest) * ((1.0 - 1.0 / 524288.0) / wide_as_float(divisor));
    float high = floor(estimate * (1.0 / 4294967296.0));
    uvec2 part = uvec2(estimate - high * 4294967296.0, high);
    count = plus(count, part);
    rest = wide_difference(rest, wide_product(part, divisor));
}

uvec2 pointwise_floor_divide(int dtype, uvec2 x, uvec2 y) {
    uvec2 count = WIDE_ZERO, rest = pointwise_abs(dtype, x);
    uvec2 divisor = wide_if(y == WIDE_ZERO, WIDE_ONE, pointwise_abs(dtype, y));
    wide_division_step(count, rest, divisor);
    wide_division_step(count, rest, divisor);
    wide_division_step(count, rest, divisor);
    wide_division_step(count, rest, divisor);
    // The divisor may still go once into the rest.
    count = plus(count, uvec2(!wide_is_less(UINT64, rest, divisor), 0u));
    bool is_exact = any(bvec2(rest == WIDE_ZERO, rest == divisor));
    count = wide_if(wide_is_negative(dtype, x ^ y), plus(~count, uvec2(is_exact, 0u)), count);
    return wide_if(y == WIDE_ZERO, WIDE_ZERO, count);
}

uvec2 pointwise_remainder(int dtype, uvec2 x, uvec2 y) {
    uvec2 multiple = wide_product(pointwise_floor_divide(dtype, x, y), y);
    return wide_if(y == WIDE_ZERO, WIDE_ZERO, wide_difference(x, multiple));
}

uvec2 pointwise_pow(int dtype, uvec2 x, uvec2 count) {
    bool is_unit = pointwise_abs(dtype, x) == WIDE_ONE;
    bool is_negative = wide_is_negative(dtype, count);
    uvec2 power = uvec2(is_unit || !is_negative, 0u);
    for (; count != WIDE_ZERO; count = uvec2(count.x >> 1 | count.y << 31, count.y >> 1)) {
        power = wide_if((count.x & 1u) != 0u, wide_product(power, x), power);
        x = wide_product(x, x);
    }
    return power;
}

#endif
