// Any real number as the nearest element of a dtype of at most 32 bits, and which way it was
// rounded. Unlike wide.glsl it has no branches, so it can be repeated in any shader.
#ifndef ROUNDING_GLSL
#define ROUNDING_GLSL

#include "cast.glsl"

const uint ROUNDING_NONE = 0u, ROUNDING_DOWN = 1u, ROUNDING_UP = 2u, ROUNDING_NAN = 3u;

// Unless it is zero, the 64-bit mantissa has its top bit set, and that bit is worth 2^exponent.
struct NormalForm {
    bool is_negative, is_finite, is_nan;
    uint high, low;
    int exponent;
};

NormalForm normal_form(int dtype, uvec2 bits) {
    if (dtype == FLOAT64) {
        // A subnormal gets a leading one too: it is far below every dtype's least step either way.
        uint top = bits.y & ~SIGN_BIT, sticky = top | min(bits.x, 1u);
        uint high = (min(sticky, 1u) << 31) | (top << 11) | (bits.x >> 21);
        return NormalForm(top != bits.y, top < 0x7ff00000u, sticky > 0x7ff00000u,
                          high, bits.x << 11, int(top >> 20) - 1023);
    }
    if (IS_FLOAT(dtype)) {
        float value = dtype == FLOAT16 ? widen_float16(bits.x) : to_float(dtype, bits.x);
        int biased;
        uint mantissa = mantissa_of(value, biased);
        return NormalForm(floatBitsToInt(value) < 0, biased < 255, is_nan(value),
                          mantissa << 8, 0u, biased - 127);
    }
    if (dtype == BOOL) bits.x = min(bits.x, 1u);
    if (IS_SIGNED_INTEGER(dtype) && dtype != INT64) {
        int value = integer_of(dtype, bits.x);
        bits = uvec2(value, value >> 31);
    }
    bool is_negative = IS_SIGNED_INTEGER(dtype) ? int(bits.y) < 0 : false;
    bits = mix(bits, uvec2(0u - bits.x, ~bits.y + uint(bits.x == 0u)), bvec2(is_negative));
    bool is_long = bits.y != 0u;
    bits = mix(uvec2(0u, bits.x), bits, bvec2(is_long));
    int top = max(findMSB(bits.y), 0);
    return NormalForm(is_negative, true, false, (bits.y << (31 - top)) | (bits.x >> 1 >> top),
                      bits.x << (31 - top), mix(top + 32 * int(is_long), -1023, bits.y == 0u));
}

// The element's bits by the rules of `cast`, and then a ROUNDING_ constant.
uvec2 rounded_pair(int source, int dest, uvec2 bits) {
    NormalForm number = normal_form(source, bits);
    int width = dest == FLOAT16 ? 10 : 23, bias = dest == FLOAT16 ? 15 : 127;
    int exponent = max(number.exponent, 1 - bias);

    // Cut the mantissa at the element's last bit. `rest` is the fraction of a step that is left.
    int wanted = number.exponent + 1 - (IS_FLOAT(dest) ? exponent - width : 0);
    int kept = clamp(wanted, 0, 32);
    uint whole = mix(number.high >> ((32 - kept) & 31), 0u, kept == 0);
    uint rest = mix((number.high << (kept & 31)) | min(number.low, 1u), number.low, kept == 32);
    rest = mix(rest, min(rest, 1u), wanted < 0);
    bool is_inexact = rest != 0u, grows = rest > SIGN_BIT - (whole & 1u);

    uint element;
    if (IS_FLOAT(dest)) {
        bool overflows = exponent > bias;
        // The mantissa's leading one, and any carry from rounding it, add to the exponent.
        element = (uint(exponent + bias - 1) << width) + whole + uint(grows);
        element = mix(element, uint(4 * bias + 2 + int(number.is_nan)) << (width - 1), overflows);
        element |= uint(number.is_negative) << (BITS_OF(dest) - 1);
        is_inexact = mix(is_inexact, number.is_finite, overflows);
        grows = grows || overflows;
    } else {
        uint limit = mix(highest_of(dest), 0u - uint(lowest_of(dest)), number.is_negative);
        bool overflows = any(bvec3(wanted > 32, whole > limit, all(bvec2(whole == limit, rest))));
        element = mix(mix(whole + uint(grows), limit, overflows), 0u, number.is_nan);
        element = mix(element, 0u - element, number.is_negative) & mask_of(dest);
        is_inexact = is_inexact || overflows;
        grows = mix(grows, false, overflows);
    }
    uint rounding = mix(ROUNDING_UP, ROUNDING_DOWN, grows == number.is_negative);
    rounding = mix(ROUNDING_NONE, rounding, is_inexact);
    return uvec2(element, mix(rounding, ROUNDING_NAN, number.is_nan));
}

#endif
