// Any dtype's value, taken apart and put together with 32-bit integers. A uvec2 is a 64-bit
// integer, low word first.
#ifndef WIDE_GLSL
#define WIDE_GLSL

#include "numbers.glsl"

uvec2 plus(uvec2 a, uvec2 b) {
    uint low = a.x + b.x;
    return uvec2(low, a.y + b.y + uint(low < a.x));
}

uvec2 negated(uvec2 a) {
    return plus(~a, uvec2(1u, 0u));
}

bool is_below(uvec2 a, uvec2 b) {
    return a.y == b.y ? a.x < b.x : a.y < b.y;
}

// -1 for zero.
int top_bit(uvec2 a) {
    return a.y == 0u ? findMSB(a.x) : 32 + findMSB(a.y);
}

// Both shifts take any count from 0 up.
uvec2 shift_left(uvec2 a, int count) {
    int within = count & 31;
    uvec2 moved = uvec2(a.x << within, (a.y << within) | (a.x >> 1 >> (31 - within)));
    return count < 32 ? moved : uvec2(0u, count < 64 ? moved.x : 0u);
}

uvec2 shift_right(uvec2 a, int count) {
    int within = count & 31;
    uvec2 moved = uvec2((a.x >> within) | (a.y << 1 << (31 - within)), a.y >> within);
    return count < 32 ? moved : uvec2(count < 64 ? moved.y : 0u, 0u);
}

uvec2 low_ones(int count) {
    return ~shift_left(uvec2(~0u), count);
}

// a * 2^power, rounded half to even, modulo 2^64.
uvec2 scaled(uvec2 a, int power) {
    if (power >= 0) return shift_left(a, power);
    uvec2 halves = shift_right(a, -power - 1), whole = shift_right(halves, 1);
    bool is_inexact = shift_left(halves, -power - 1) != a;
    return plus(whole, uvec2(halves.x & (whole.x | uint(is_inexact)) & 1u, 0u));
}

// mantissa * 2^exponent. An infinity or a NaN has an exponent that overflows every dtype.
struct Number {
    bool is_negative, is_nan;
    uvec2 mantissa;
    int exponent;
};

int fraction_bits(int dtype) {
    return dtype == FLOAT64 ? 52 : dtype == FLOAT32 ? 23 : dtype == FLOAT16 ? 10 : 7;
}

int exponent_bias(int dtype) {
    return dtype == FLOAT64 ? 1023 : dtype == FLOAT16 ? 15 : 127;
}

Number decode(int dtype, uvec2 bits) {
    if (dtype == BOOL) return Number(false, false, min(bits, 1u), 0);
    bool has_sign_bit = shift_right(bits, BITS_OF(dtype) - 1).x != 0u;
    if (!IS_FLOAT(dtype)) {
        bool is_negative = IS_SIGNED_INTEGER(dtype) && has_sign_bit;
        uvec2 magnitude = is_negative ? negated(bits) & low_ones(BITS_OF(dtype)) : bits;
        return Number(is_negative, false, magnitude, 0);
    }
    int width = fraction_bits(dtype), bias = exponent_bias(dtype);
    int stored = int(shift_right(bits, width).x) & (2 * bias + 1);
    uvec2 fraction = bits & low_ones(width);
    bool is_finite = stored <= 2 * bias;
    return Number(has_sign_bit, !is_finite && fraction != uvec2(0u),
                  fraction | shift_left(uvec2(stored != 0, 0u), width),
                  is_finite ? max(stored, 1) - bias - width : 2048);
}

uvec2 encode_float(int dtype, Number number) {
    int width = fraction_bits(dtype), bias = exponent_bias(dtype);
    int exponent = max(top_bit(number.mantissa) + number.exponent, 1 - bias);
    // The mantissa's leading one, and any carry from rounding it, add to the exponent.
    uvec2 bits = plus(shift_left(uvec2(exponent + bias - 1, 0u), width),
                      scaled(number.mantissa, number.exponent + width - exponent));
    if (number.mantissa == uvec2(0u)) bits = uvec2(0u);
    if (exponent > bias) bits = shift_left(uvec2(4 * bias + 2 + int(number.is_nan), 0u), width - 1);
    return bits | shift_left(uvec2(number.is_negative, 0u), BITS_OF(dtype) - 1);
}

uvec2 encode_integer(int dtype, Number number, bool saturate) {
    uvec2 magnitude = scaled(number.mantissa, number.exponent);
    if (saturate && !number.is_nan) {
        uvec2 limit = low_ones(BITS_OF(dtype) - int(IS_SIGNED_INTEGER(dtype)));
        if (number.is_negative) {
            limit = IS_SIGNED_INTEGER(dtype) ? plus(limit, uvec2(1u, 0u)) : uvec2(0u);
        }
        bool has_wrapped = top_bit(number.mantissa) + number.exponent >= 64;
        if (has_wrapped || is_below(limit, magnitude)) magnitude = limit;
    }
    return (number.is_negative ? negated(magnitude) : magnitude) & low_ones(BITS_OF(dtype));
}

uvec2 cast_wide(int source, int dest, uvec2 bits, bool saturate, bool truncate) {
    Number number = decode(source, bits);
    if (dest == BOOL) return uvec2(number.mantissa != uvec2(0u), 0u);
    if (IS_FLOAT(dest)) return encode_float(dest, number);
    if (truncate && number.exponent < 0) {
        number.mantissa = shift_right(number.mantissa, -number.exponent);
        number.exponent = 0;
    }
    return encode_integer(dest, number, saturate);
}

#endif
