// Quotients and remainders of floats.
#ifndef ELEMENTWISE_DIVISION_GLSL
#define ELEMENTWISE_DIVISION_GLSL

#include "specials.glsl"

float pointwise_divide(float x, float y) {
    bool by_zero = is_either_zero(y), by_infinity = is_either_infinity(y);
    float quotient = or_infinity(mix(divide_exactly(x, y), 0.0, by_infinity), by_zero);
    bool is_alike = magnitude_bits(x) == magnitude_bits(y), has_no_value = has_nan(x, y);
    has_no_value = has_no_value || (is_alike && (by_zero || by_infinity));
    return or_nan(with_sign_bit(quotient, has_sign_bit(x) != has_sign_bit(y)), has_no_value);
}

float pointwise_reciprocal(float x) {
    return pointwise_divide(1.0, x);
}

// a * b less the multiple of the modulus that is about nearest. All three have at most 24 bits.
int reduced_product(int a, int b, int modulus) {
    // The estimate is within a few units, so its remainder is exact although the products wrap.
    float reciprocal = 1.0 / float(modulus);
    int rest = a * b - int(float(a) * float(b) * reciprocal) * modulus;
    return rest - int(roundEven(float(rest) * reciprocal)) * modulus;
}

// abs(x) / abs(y), as top * 2^gap / bottom. `rest` is its exact remainder, if x is not the smaller.
struct LongDivision {
    int top, bottom, gap, rest;
    // What a unit of `bottom` and `rest` is worth, as a power of two.
    int unit;
};

LongDivision long_division(float x, float y) {
    int high, low;
    int top = int(mantissa_of(x, high)), bottom = max(int(mantissa_of(y, low)), 1);
    int gap = max(high - low, 0);
    // 2^gap by repeated squaring, which takes the low four bits of the gap one at a time.
    int power = 1 << (gap >> 4);
    power = reduced_product(power, power << (gap >> 3 & 1), bottom);
    power = reduced_product(power, power << (gap >> 2 & 1), bottom);
    power = reduced_product(power, power << (gap >> 1 & 1), bottom);
    power = reduced_product(power, power << (gap & 1), bottom);
    int rest = reduced_product(power, top, bottom);
    return LongDivision(top, bottom, gap, rest + (bottom & (rest >> 31)), low - 150);
}

float pointwise_remainder(float x, float y) {
    LongDivision division = long_division(x, y);
    bool signs_differ = has_sign_bit(x) != has_sign_bit(y), is_inexact = division.rest != 0;
    int rest = mix(division.rest, division.bottom - division.rest, signs_differ && is_inexact);
    float result = times_two_to(float(rest), division.unit);

    // A smaller x is left as it is, or has y added. At their own scale, it might be flushed.
    Sides sides = sides_of(x, y);
    float sum = times_two_to(sides.larger - sides.smaller, sides.exponent);
    sum = mix(or_infinity(sum, is_either_infinity(y)), x, is_either_zero(x));
    result = mix(result, mix(x, sum, signs_differ), magnitude_bits(x) < magnitude_bits(y));
    return or_nan(with_sign_of(result, y),
                  any(bvec3(has_nan(x, y), is_either_infinity(x), is_either_zero(y))));
}

// As in Python, the remainder is taken off first. So 1 // 0.1 is 9, although 1 / 0.1 rounds to 10.
float pointwise_floor_divide(float x, float y) {
    const float UNIT = 1.0 / 16777216.0;
    LongDivision division = long_division(x, y);
    float dividend = times_two_to(float(division.top), division.gap - 24);
    float multiple = dividend - float(division.rest) * UNIT;
    bool is_smaller = magnitude_bits(x) < magnitude_bits(y), by_zero = is_either_zero(y);
    float count = mix(divide_exactly(multiple, float(division.bottom) * UNIT), 0.0, is_smaller);

    bool is_negative = has_sign_bit(x) != has_sign_bit(y);
    bool is_inexact = mix(division.rest != 0, !is_either_zero(x), is_smaller);
    float quotient = mix(count, -count - float(is_inexact), is_negative), below = floor(quotient);
    quotient = or_infinity(below + float(quotient - below > 0.5), by_zero);
    bool has_no_value = mix(is_either_infinity(x), is_either_zero(x), by_zero);
    return or_nan(with_sign_bit(quotient, is_negative), any(bvec2(has_nan(x, y), has_no_value)));
}

#endif
