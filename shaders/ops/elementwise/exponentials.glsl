// Exponentials, logarithms, powers, erf and the hyperbolic functions. The series are Taylor's.
#ifndef ELEMENTWISE_EXPONENTIALS_GLSL
#define ELEMENTWISE_EXPONENTIALS_GLSL

#include "specials.glsl"

const float LOG2_OF_E = 1.44269504;
// Each is the sum of its two parts, of which the first is so short that its multiples are exact.
const vec2 LOG_OF_2 = vec2(0.693115234375, 3.19461849e-5);
const vec2 LOG10_OF_2 = vec2(0.301025390625, 4.60503898e-6);

// exp(x) - 1, where abs(x) is at most log(2) / 2.
float small_expm1(float x) {
    float tail = 1.0 / 24.0 + x * (1.0 / 120.0 + x * (1.0 / 720.0 + x * (1.0 / 5040.0)));
    return x + x * x * (0.5 + x * (1.0 / 6.0 + x * tail));
}

// exp(x) is (1 + excess) * 2^power.
struct Exponential {
    float excess;
    int power;
};

Exponential exponential_of(float x) {
    x = clamp(x, -100.0, 100.0);
    float power = roundEven(x * LOG2_OF_E);
    float rest = sealed(x - power * LOG_OF_2.x) - power * LOG_OF_2.y;
    return Exponential(small_expm1(rest), int(power));
}

// exp(x) * 2^shift
float shifted_exp(float x, int shift) {
    Exponential parts = exponential_of(x);
    return times_two_to(1.0 + parts.excess, parts.power + shift);
}

float pointwise_exp(float x) {
    return or_nan(shifted_exp(x, 0), is_nan(x));
}

float pointwise_expm1(float x) {
    Exponential parts = exponential_of(x);
    float far = times_two_to(1.0 + parts.excess, parts.power) - 1.0;
    return or_nan(with_sign_of(mix(far, parts.excess, parts.power == 0), x), is_nan(x));
}

// log(1 + x), where 1 + x is from sqrt(1/2) to sqrt(2), by the series of 2 atanh(x / (2 + x)).
float small_log1p(float x) {
    float s = x / (2.0 + x), t = s * s;
    return x - s * (x - t * (2.0 / 3.0 + t * (2.0 / 5.0 + t * (2.0 / 7.0 + t * (2.0 / 9.0)))));
}

// abs(x), if finite and not zero, is (1 + excess) * 2^power, with an excess that small_log1p takes.
Exponential factors_of(float x) {
    int exponent;
    int mantissa = int(mantissa_of(x, exponent)), is_high = int(mantissa > 0xb504f3);
    int excess = (mantissa << (1 - is_high)) - 0x1000000;
    return Exponential(float(excess) * (1.0 / 16777216.0), exponent - 127 + is_high);
}

// In the base in which e and 2 have these logarithms.
float logarithm_of(Exponential parts, float of_e, vec2 of_2) {
    float power = float(parts.power);
    return power * of_2.x + sealed(power * of_2.y + small_log1p(parts.excess) * of_e);
}

float with_log_specials(float logarithm, float x) {
    logarithm = mix(logarithm, x, magnitude_bits(x) >= INFINITY_BITS);
    logarithm = mix(logarithm, uintBitsToFloat(SIGN_BIT | INFINITY_BITS), is_either_zero(x));
    return or_nan(logarithm, is_below_zero(x));
}

float pointwise_log(float x) {
    return with_log_specials(logarithm_of(factors_of(x), 1.0, LOG_OF_2), x);
}

float pointwise_log2(float x) {
    return with_log_specials(logarithm_of(factors_of(x), LOG2_OF_E, vec2(1.0, 0.0)), x);
}

float pointwise_log10(float x) {
    return with_log_specials(logarithm_of(factors_of(x), 0.434294482, LOG10_OF_2), x);
}

float pointwise_log1p(float x) {
    float sum = 1.0 + x;
    Exponential parts = factors_of(sum);
    // Near 1, the sum has lost the low bits of x.
    parts.excess = mix(parts.excess, x, parts.power == 0);
    return with_log_specials(with_sign_of(logarithm_of(parts, 1.0, LOG_OF_2), x), sum);
}

float pointwise_logaddexp(float x, float y) {
    // Equal infinities have no difference.
    float gap = mix(abs(x - y), 0.0, floatBitsToUint(x) == floatBitsToUint(y));
    return or_nan(max(x, y) + pointwise_log1p(shifted_exp(-gap, 0)), has_nan(x, y));
}

// x^count for a count below 16. It is exact wherever float32 holds the result.
float multiplied_power(float x, int count) {
    float second = x * x, fourth = second * second;
    bvec4 has_bit = notEqual(count & ivec4(1, 2, 4, 8), ivec4(0));
    vec4 factors = mix(vec4(1.0), vec4(x, second, fourth, fourth * fourth), has_bit);
    return factors.x * factors.y * factors.z * factors.w;
}

float pointwise_pow(float x, float y) {
    float logarithm = logarithm_of(factors_of(x), LOG2_OF_E, vec2(1.0, 0.0));
    float exponent = clamp(y * logarithm, -200.0, 200.0), power = roundEven(exponent);
    float result = times_two_to(1.0 + small_expm1((exponent - power) * 0.693147181), int(power));

    // From 2^24 up, every float is even.
    int count = int(min(abs(y), 16777216.0));
    bool is_whole = floatBitsToUint(float(count)) == min(magnitude_bits(y), 0x4b800000u);
    bool is_few = floatBitsToUint(y) < 0x41800000u, is_odd = (count & 1) == 1;
    result = mix(result, multiplied_power(abs(x), count), is_whole && is_few);

    bool is_extreme = any(bvec2(is_either_zero(x), is_either_infinity(x)));
    bool grows = (magnitude_bits(x) > BITS_OF_ONE) != has_sign_bit(y);
    result = mix(result, or_infinity(0.0, grows), any(bvec2(is_extreme, is_either_infinity(y))));
    result = mix(result, 1.0, magnitude_bits(x) == BITS_OF_ONE);

    bool is_negative = has_sign_bit(x), has_no_value = has_nan(x, y);
    has_no_value = has_no_value || (is_negative && !is_whole && !is_extreme);
    result = or_nan(with_sign_bit(result, is_negative && is_whole && is_odd), has_no_value);
    return mix(result, 1.0, any(bvec2(floatBitsToUint(x) == BITS_OF_ONE, is_either_zero(y))));
}

// exp(abs(x)) / 2 and exp(-abs(x)) / 2. The second is left too large where it is negligible.
vec2 halved_exponentials(float x) {
    float rising = shifted_exp(abs(x), -1);
    return vec2(rising, 0.25 / min(rising, 1e30));
}

// The terms from x^2 on of sinh(x) / x, and of cosh(x), for an x from -1 to 1.
vec2 hyperbolic_tails(float x) {
    float t = x * x;
    vec2 tail = 1.0 / vec2(5040.0, 720.0) + t * (1.0 / vec2(362880.0, 40320.0));
    return t * (1.0 / vec2(6.0, 2.0) + t * (1.0 / vec2(120.0, 24.0) + t * tail));
}

float pointwise_sinh(float x) {
    vec2 halves = halved_exponentials(x);
    float result = mix(halves.x - halves.y, x + x * hyperbolic_tails(x).x, abs(x) < 1.0);
    return or_nan(with_sign_of(result, x), is_nan(x));
}

float pointwise_cosh(float x) {
    vec2 halves = halved_exponentials(x);
    return or_nan(mix(halves.x + halves.y, 1.0 + hyperbolic_tails(x).y, abs(x) < 0.5), is_nan(x));
}

// log(1 + excess). But where x is so large that the excess, about 2x, may overflow: log(2x).
float inverse_hyperbolic(float x, float excess) {
    bool is_large = magnitude_bits(x) > floatBitsToUint(1e8);
    return pointwise_log1p(mix(excess, abs(x), is_large)) + mix(0.0, 0.693147181, is_large);
}

float pointwise_asinh(float x) {
    return with_sign_of(inverse_hyperbolic(x, abs(x) + x * x / (1.0 + sqrt(1.0 + x * x))), x);
}

float pointwise_acosh(float x) {
    float above = sealed(x - 1.0);
    float result = inverse_hyperbolic(x, above + sqrt(above * (above + 2.0)));
    return or_nan(result, floatBitsToInt(x) < int(BITS_OF_ONE));
}

float pointwise_atanh(float x) {
    float result = 0.5 * pointwise_log1p(2.0 * abs(x) / (1.0 - abs(x)));
    result = with_sign_of(or_infinity(result, magnitude_bits(x) == BITS_OF_ONE), x);
    return or_nan(result, magnitude_bits(x) > BITS_OF_ONE);
}

// Its polynomials are least-squares fits: of erf(x) / x up to 1, and of log2(1 - erf(x)) up to 4.
float pointwise_erf(float x) {
    float s = min(abs(x), 4.0), t = s * s;
    float near = -0.0268543303 + t * (5.18931368e-3 + t * (-8.01886301e-4 + t * 7.88250372e-5));
    near = s * (1.12837917 + t * (-0.376126269 + t * (0.112835975 + t * near)));
    float far = -0.145042078 + s * (0.029695478 + s * (-3.79179377e-3 + s * 2.21136291e-4));
    far = 1.0 - exp2(-1.08849822e-3 + s * (-1.62357607 + s * (-0.924834904 + s * far)));
    // The result of a subnormal may be normal. Down there, a float's bits are in proportion to it.
    uint least = min(magnitude_bits(x), 0x800000u);
    float scaled = roundEven(float(least) * 1.12837917);
    near = mix(near, uintBitsToFloat(uint(scaled)), least < 0x800000u);
    return or_nan(with_sign_of(mix(far, near, s < 1.0), x), is_nan(x));
}

#endif
