// How the taps of one element combine. Every kind of sum fits a uvec2, and starts as zeros.
#include "quantization.glsl"

// The numbers are the host's `Arithmetic`.
#define LARGEST 0
#define FLOAT_MEAN 1
#define NARROW_MEAN 2
#define WIDE_MEAN 3

#define Sum uvec2
const Sum EMPTY = Sum(0);

// Rasters mark missing data with floats up to the largest, which a mean of them must give back.
const bool KEEPS_HUGE_VALUES = ARITHMETIC == FLOAT_MEAN && DTYPE == FLOAT32;

#if ARITHMETIC == LARGEST
// Elements are compared as unsigned keys, in which NaNs of both signs wrap to the top.
const int SPARE_BITS = 32 - BITS_OF(DTYPE);
const uint LOWEST_KEY = DTYPE == FLOAT16 ? 0x03ffffffu : 0x007fffffu;

Sum term_of(uint bits) {
    uint top = bits << SPARE_BITS;
    if (IS_FLOAT(DTYPE)) return Sum((top ^ (uint(int(top) >> 31) | SIGN_BIT)) - LOWEST_KEY, 0);
    return Sum(bits ^ (mask_of(DTYPE) - highest_of(DTYPE)), 0);
}

Sum merge(Sum a, Sum b) {
    return Sum(max(a.x, b.x), 0);
}

Sum add(Sum sum, Sum term, uint weight) {
    return merge(sum, term);
}

uint result_of(Sum sum, uvec2 total) {
    uint key = sum.x + LOWEST_KEY;
    if (IS_FLOAT(DTYPE)) return (key ^ (uint(int(~key) >> 31) | SIGN_BIT)) >> SPARE_BITS;
    uint bits = term_of(sum.x).x;
#if QUANTISED
    float real = dequantize(DTYPE, bits, p.scale, p.zero_point);
    return quantize(DTYPE, real, p.output_scale, p.output_zero_point);
#else
    return bits;
#endif
}

#elif ARITHMETIC == FLOAT_MEAN
// Weights scaled by this stay exact, and no sum outgrows its largest tap, even by rounding. The two
// taps of an interpolation cannot round past it.
const bool MAY_OVERFLOW = KEEPS_HUGE_VALUES && INTERPOLATES == 0;
#define WEIGHT_UNIT uintBitsToFloat(uint(127 - int(MAY_OVERFLOW) - WEIGHT_BITS) << 23)
const float LARGEST_FLOAT = 3.4028234664e38;

// A sum is a float, and then the bits of one of its taps.
Sum as_sum(float value, uint tap) {
    return Sum(floatBitsToUint(value), KEEPS_HUGE_VALUES ? tap : 0u);
}

Sum term_of(uint bits) {
#if QUANTISED
    return as_sum(float(integer_of(DTYPE, bits) - p.zero_point), bits);
#else
    return as_sum(to_float(DTYPE, bits), bits);
#endif
}

Sum merge(Sum a, Sum b) {
    return as_sum(uintBitsToFloat(a.x) + uintBitsToFloat(b.x), max(a.y, b.y));
}

float scaled(uint weight) {
    // These weights fit the mantissa of 1.0, which is quicker than a conversion.
    if (INTERPOLATES == 1 && WEIGHT_BITS == 23) return uintBitsToFloat(0x3f800000u + weight) - 1.0;
    return float(weight) * WEIGHT_UNIT;
}

Sum add(Sum sum, Sum term, uint weight) {
    float value = uintBitsToFloat(term.x);
    if (TO_INTEGERS) return as_sum(add_product(uintBitsToFloat(sum.x), value, scaled(weight)), 0u);
    float weighted = value * scaled(weight);
    // Mesa would add taps of equal weight before it scales them.
    if (MAY_OVERFLOW) weighted = sealed(weighted);
    return merge(sum, as_sum(weighted, term.y));
}

// A mean within rounding of a huge tap is that tap. Below about 1e26, nothing is near enough.
float snapped(float mean, float tap) {
    float rounding = TAPS.x * TAPS.y <= 25 ? 5e-7 : 2e-5;
    return mix(mean, tap, abs(mean - tap) < abs(tap) * rounding - 1e20);
}

uint result_of(Sum sum, uvec2 total) {
    vec2 totals = vec2(total) * WEIGHT_UNIT;
    float area = totals.x * totals.y;
    // It is a constant only where taps are unrolled, and its reciprocal might then round otherwise.
    float mean = uintBitsToFloat(sum.x) / (INTERPOLATES == 1 ? area : settled(area));
    if (MAY_OVERFLOW) {
        bool is_finite = abs(uintBitsToFloat(sum.x)) <= LARGEST_FLOAT;
        mean = mix(mean, clamp(mean, -LARGEST_FLOAT, LARGEST_FLOAT), is_finite);
    }
    if (KEEPS_HUGE_VALUES) mean = snapped(mean, uintBitsToFloat(sum.y));
#if QUANTISED
    return quantize(DTYPE, settled(mean) * p.scale, p.output_scale, p.output_zero_point);
#else
    return from_float(DTYPE, mean);
#endif
}

#else
// Exact integer means. A narrow one never looks at the high word, so the driver drops it.
Sum term_of(uint bits) {
    int value = integer_of(DTYPE, bits);
    return Sum(value, IS_SIGNED_INTEGER(DTYPE) ? value >> 31 : 0);
}

Sum merge(Sum a, Sum b) {
    return ARITHMETIC == NARROW_MEAN ? Sum(a.x + b.x, 0) : plus(a, b);
}

Sum add(Sum sum, Sum term, uint weight) {
    if (ARITHMETIC == NARROW_MEAN) return merge(sum, term * weight);
    // Mesa miscompiles an extended product by a constant 1.
    return merge(sum, weight == 1u ? term : times(term, weight));
}

#if ARITHMETIC == NARROW_MEAN
// The quotient has at most 16 bits, so a float estimate that is nudged down is right or one short.
// For a constant power of two, only the shift remains.
uint quotient_of(Sum sum, uint count) {
    int shift = 2 * WEIGHT_BITS % 32;
    uint estimate = uint(int(float(sum.x) * (1.0 / float(count)) - 0.25));
    estimate += uint(sum.x - estimate * count >= count);
    return mix(estimate, sum.x >> shift, count == 1u << shift);
}
#else
// Long division, for a quotient that fits 32 bits.
uint quotient_of(Sum sum, uint count) {
    // An interpolation's count is 2^31.
    if (DROPPED_BITS > 0) return sum.y << 1 | sum.x >> 31;
    for (int bit = 0; bit < 32; bit++) {
        uint doubled = sum.y << 1 | sum.x >> 31;
        uint digit = sum.y >> 31 | uint(doubled >= count);
        sum = Sum(sum.x << 1 | digit, doubled - digit * count);
    }
    return sum.x;
}
#endif

// floor(mean + 1/2). Signed values are first raised, so that the division is unsigned.
uint result_of(Sum sum, uvec2 total) {
    uint count = (total.x >> DROPPED_BITS) * total.y, raise = 0u - uint(lowest_of(DTYPE));
    return quotient_of(add(merge(sum, Sum(count / 2u, 0)), Sum(raise, 0), count), count) ^ raise;
}
#endif

// Adds the term at `index` along one axis of a window.
Sum add_at(int index, Sum sum, Sum term, uint weight) {
    Sum added = add(sum, term, weight);
    // A float with no weight must not spread its NaN or infinity. The first of two always has some.
    bool is_safe = ARITHMETIC != FLOAT_MEAN || (INTERPOLATES == 1 && TAPS.x == 2 && index == 0);
    return weight == 0u && !is_safe ? sum : added;
}

Sum add_row(int index, Sum sum, Sum row, uint weight) {
#if DROPPED_BITS
    row = Sum(row.x >> DROPPED_BITS | row.y << (32 - DROPPED_BITS), int(row.y) >> DROPPED_BITS);
#endif
    return add_at(index, sum, row, weight);
}
