// The bits of one dtype as those of another. Only a 64-bit dtype uses the second word.
#ifndef CAST_GLSL
#define CAST_GLSL

#include "numbers.glsl"
#include "wide.glsl"

// Unlike unpackHalf2x16, no driver can flush its subnormals.
float widen_float16(uint bits) {
    uint magnitude = bits & 0x7fffu;
    uint wide = (magnitude << 13) + (magnitude >= 0x7c00u ? 224u << 23 : 112u << 23);
    if (magnitude < 0x400u) wide = floatBitsToUint(float(magnitude) / 16777216.0);
    return uintBitsToFloat(wide | (bits >> 15 << 31));
}

// The nearest integer modulo 2^32, and 0 if there is none.
uint wrap_float(float value) {
    uint magnitude = magnitude_bits(value);
    if (magnitude < 0x4f000000u) return uint(int(roundEven(value)));
    uint shift = (magnitude >> 23) - 150u;
    uint low = shift < 32u ? ((magnitude & 0x7fffffu) | 0x800000u) << shift : 0u;
    return value < 0.0 ? 0u - low : low;
}

uint convert_narrow(int source, int target, uint bits, bool saturate) {
    if (source == BOOL) return from_uint(target, min(bits, 1u));
    bool wraps = !saturate && !IS_FLOAT(target) && target != BOOL;
    if (IS_FLOAT(source)) {
        float value = source == FLOAT16 ? widen_float16(bits) : to_float(source, bits);
        return wraps ? wrap_float(value) & mask_of(target) : from_float(target, value);
    }
    if (wraps) return uint(integer_of(source, bits)) & mask_of(target);
    return source == UINT32 ? from_uint(target, bits) : from_int(target, integer_of(source, bits));
}

uvec2 convert(int source, int target, uvec2 bits, bool saturate) {
    if (source == target) return bits;
    if (BYTES_OF(source) < 8 && BYTES_OF(target) < 8) {
        return uvec2(convert_narrow(source, target, bits.x, saturate), 0u);
    }
    Number number = decode(source, bits);
    if (target == BOOL) return uvec2(number.mantissa != uvec2(0u), 0u);
    if (!IS_FLOAT(target)) return encode_integer(target, number, saturate);
    if (target != BFLOAT16) return encode_float(target, number);
    // NumPy's bfloat16 also rounds to float32 first.
    return uvec2(bfloat16_bits(uintBitsToFloat(encode_float(FLOAT32, number).x)), 0u);
}

#endif
