// Arithmetic on two floats, and exact arithmetic on the bits of two integers of one dtype.
#ifndef POINTWISE_ARITHMETIC_GLSL
#define POINTWISE_ARITHMETIC_GLSL

#include "numbers.glsl"

float pointwise_add(float x, float y) {
    return x + y;
}

float pointwise_subtract(float x, float y) {
    return x - y;
}

float pointwise_multiply(float x, float y) {
    return x * y;
}

float pointwise_absdiff(float x, float y) {
    return abs(x - y);
}

// The int32 that is farthest from zero with the sign of these bits.
uint int32_limit(uint bits) {
    return ~SIGN_BIT + (bits >> 31);
}

uint pointwise_add(int dtype, uint x, uint y, bool saturate) {
    uint sum = x + y;
    if (!saturate) return sum & mask_of(dtype);
    if (dtype == UINT32) return sum < x ? ~0u : sum;
    if (dtype == INT32) return mix(sum, int32_limit(x), int((x ^ sum) & (y ^ sum)) < 0);
    if (!IS_SIGNED_INTEGER(dtype)) return saturate_uint(dtype, sum);
    return saturate_int(dtype, integer_of(dtype, x) + integer_of(dtype, y));
}

uint pointwise_subtract(int dtype, uint x, uint y, bool saturate) {
    uint difference = x - y;
    if (!saturate) return difference & mask_of(dtype);
    if (!IS_SIGNED_INTEGER(dtype)) return x - min(x, y);
    if (dtype == INT32) return mix(difference, int32_limit(x), int((x ^ y) & (x ^ difference)) < 0);
    return saturate_int(dtype, integer_of(dtype, x) - integer_of(dtype, y));
}

uint pointwise_multiply(int dtype, uint x, uint y, bool saturate) {
    if (!saturate) return (x * y) & mask_of(dtype);
    if (dtype == UINT32) {
        uint high, low;
        umulExtended(x, y, high, low);
        return high == 0u ? low : ~0u;
    }
    if (dtype == INT32) {
        int high, low;
        imulExtended(int(x), int(y), high, low);
        return mix(int32_limit(uint(high)), uint(low), high == low >> 31);
    }
    if (!IS_SIGNED_INTEGER(dtype)) return saturate_uint(dtype, x * y);
    return saturate_int(dtype, integer_of(dtype, x) * integer_of(dtype, y));
}

uint pointwise_absdiff(int dtype, uint x, uint y, bool saturate) {
    if (!IS_SIGNED_INTEGER(dtype)) return max(x, y) - min(x, y);
    int first = integer_of(dtype, x), second = integer_of(dtype, y);
    return saturate_uint(dtype, uint(max(first, second)) - uint(min(first, second)));
}

#endif
