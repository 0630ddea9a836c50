// Exact comparison of any two numbers. It goes by bits, so that no driver can flush a subnormal.
//
// A number first becomes a key: x, y and z are an unsigned integer, low word first, that grows
// with the number, and w is 1 for a NaN. Only keys from the same function can be compared.
#ifndef COMPARISON_GLSL
#define COMPARISON_GLSL

#include "rounding.glsl"

// For bool and integers of any size.
uvec4 integer_key(int dtype, uvec2 bits) {
    if (dtype == BOOL) return uvec4(min(bits.x, 1u), 0u, 1u, 0u);
    if (!IS_SIGNED_INTEGER(dtype)) return uvec4(bits, 1u, 0u);
    if (dtype == INT64) return uvec4(bits, ~bits.y >> 31, 0u);
    int value = integer_of(dtype, bits.x);
    return uvec4(uint(value), uint(value >> 31), ~uint(value) >> 31, 0u);
}

// Both zeros get the same key.
uvec4 signed_key(bool has_sign, uvec2 magnitude, bool is_unordered) {
    uint is_negative = uint(has_sign) & uint((magnitude.x | magnitude.y) != 0u);
    return uvec4(magnitude ^ (0u - is_negative), 1u - is_negative, uint(is_unordered));
}

// For any dtype of at most 32 bits. An integer is the float32 next to it toward zero, and the rest.
uvec4 float32_key(int dtype, uvec2 bits) {
    if (IS_FLOAT(dtype)) {
        uint wide = bits.x << (32 - BITS_OF(dtype));
        if (dtype == FLOAT16) wide = floatBitsToUint(widen_float16(bits.x));
        uint magnitude = wide & ~SIGN_BIT;
        return signed_key(wide != magnitude, uvec2(0u, magnitude), magnitude > INFINITY_BITS);
    }
    uvec4 key = integer_key(dtype, bits);
    uint magnitude = mix(key.x, 0u - key.x, key.z == 0u);
    uint rest = magnitude & ((1u << max(findMSB(magnitude) - 23, 0)) - 1u);
    return signed_key(key.z == 0u, uvec2(rest, floatBitsToUint(float(magnitude - rest))), false);
}

uvec4 float64_key(uvec2 bits) {
    uint high = bits.y & ~SIGN_BIT;
    return signed_key(high != bits.y, uvec2(bits.x, high), (high | min(bits.x, 1u)) > 0x7ff00000u);
}

// The bit of `answers` for x's relation to y. From the lowest: less, equal, greater, unordered.
uint compare_keys(uvec4 x, uvec4 y, uint answers) {
    uint relation = uint(x.x >= y.x) + uint(x.x > y.x);
    relation = mix(2u * uint(x.y > y.y), relation, x.y == y.y);
    relation = mix(2u * uint(x.z > y.z), relation, x.z == y.z);
    return (answers >> mix(3u, relation, (x.w | y.w) == 0u)) & 1u;
}

// The answers for a y that was rounded to an element. None lies between the two, so only a tie
// needs another answer.
uint answers_after(uint rounding, uint answers) {
    uint relation = mix(mix(1u, 0u, rounding == ROUNDING_DOWN), 2u, rounding == ROUNDING_UP);
    uint changed = (answers & ~2u) | ((answers >> relation) & 1u) << 1;
    return mix(changed, 15u * (answers >> 3), rounding == ROUNDING_NAN);
}

#endif
