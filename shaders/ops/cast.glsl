// The bits of one dtype as those of another. Both have at most 32; wide.glsl has the rest.
#ifndef CAST_GLSL
#define CAST_GLSL

#include "numbers.glsl"

// Unlike unpackHalf2x16, no driver can flush its subnormals.
float widen_float16(uint bits) {
    uint magnitude = bits & 0x7fffu;
    uint wide = (magnitude << 13) + (magnitude >= 0x7c00u ? 224u << 23 : 112u << 23);
    wide = mix(wide, floatBitsToUint(float(magnitude) / 16777216.0), magnitude < 0x400u);
    return uintBitsToFloat(wide | (bits >> 15 << 31));
}

// The nearest integer modulo 2^32, and 0 if there is none.
uint wrap_float(float value) {
    uint magnitude = magnitude_bits(value);
    uint shift = (magnitude >> 23) - 150u;
    uint low = mix(0u, ((magnitude & 0x7fffffu) | 0x800000u) << (shift & 31u), shift < 32u);
    uint large = mix(low, 0u - low, value < 0.0);
    return mix(large, uint(int(roundEven(value))), magnitude < 0x4f000000u);
}

uint cast_bits(int source, int dest, uint bits, bool saturate, bool truncate) {
    int integer = source == BOOL ? int(bits != 0u) : integer_of(source, bits);
    bool wraps = !saturate && !IS_FLOAT(dest) && dest != BOOL;
    if (IS_FLOAT(source) || IS_FLOAT(dest)) {
        float value = source == BOOL ? float(integer) : to_float(source, bits);
        if (source == FLOAT16) value = widen_float16(bits);
        if (truncate) value = mix(trunc(value), value, is_nan(value));
        // On some devices from_float would drop a NaN's sign.
        if (IS_FLOAT(source) && dest == FLOAT16) return float16_bits(value);
        return wraps ? wrap_float(value) & mask_of(dest) : from_float(dest, value);
    }
    if (wraps) return uint(integer) & mask_of(dest);
    if (dest == BOOL) return uint(integer != 0);
    return source == UINT32 ? saturate_uint(dest, bits) : saturate_int(dest, integer);
}

#endif
