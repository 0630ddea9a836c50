// What a reduction computes. A State stands for some of a line's elements, in STATE_BYTES of bits:
//
//   NO_STATE                  that of no elements
//   state_of(bits, position)  that of one element of DTYPE
//   combined(a, b)            that of two sets of elements, in any order
//   result_of(state)          the bits of the result, of RESULT_DTYPE
#include "sealed.glsl"
#include "../ops/wide.glsl"

// The host's `Kind`.
#define KIND_SUM 0
#define KIND_MEAN 1
#define KIND_PRODUCT 2
#define KIND_MAX 3
#define KIND_MIN 4
#define KIND_ARGMAX 5
#define KIND_ARGMIN 6
#define KIND_VARIANCE 7
#define KIND_DEVIATION 8

#if STATE_BYTES == 4
#define State uint
#elif STATE_BYTES == 8
#define State uvec2
#else
#define State uvec4
#endif

// An extreme of integers that fit a word needs no keys.
#define IS_PLAIN_EXTREME \
    ((KIND == KIND_MAX || KIND == KIND_MIN) && !IS_FLOAT(DTYPE) && BYTES_OF(DTYPE) <= 4)
const bool IS_IDEMPOTENT = KIND >= KIND_MAX && KIND <= KIND_ARGMIN;
const bool SEEKS_POSITION = KIND == KIND_ARGMAX || KIND == KIND_ARGMIN;
// Whether a narrow key and its position share a word. The position then counts from this one.
const bool SHARES_WORD = SEEKS_POSITION && STATE_BYTES == 4;
uint first_position = 0u;

uvec4 as_vector(uint unit) { return uvec4(unit, 0u, 0u, 0u); }
uvec4 as_vector(uvec2 unit) { return uvec4(unit, 0u, 0u); }
uvec4 as_vector(uvec4 unit) { return unit; }

// An integer or a bool, in 64 bits.
uvec2 extended(int dtype, uvec2 bits) {
    if (BYTES_OF(dtype) == 8) return bits;
    int value = dtype == BOOL ? int(min(bits.x, 1u)) : integer_of(dtype, bits.x);
    return uvec2(value, IS_SIGNED_INTEGER(dtype) ? value >> 31 : 0);
}

// Within one unit in the last place.
float float_of_wide(uvec2 value, bool is_signed) {
    bool is_negative = is_signed && value.y >= SIGN_BIT;
    uvec2 magnitude = mix(value, negated(value), bvec2(is_negative));
    float real = nearest_float(magnitude.y) * 4294967296.0 + nearest_float(magnitude.x);
    return mix(real, -real, is_negative);
}

float float_of(uvec2 bits) {
    if (BYTES_OF(DTYPE) == 8) return float_of_wide(bits, IS_SIGNED_INTEGER(DTYPE));
    return to_float(DTYPE, DTYPE == BOOL ? min(bits.x, 1u) : bits.x);
}

// The distance from one 64-bit integer to another, which may need 65 bits.
float wide_distance(int dtype, uvec2 from, uvec2 to) {
    uvec2 bias = uvec2(0u, IS_SIGNED_INTEGER(dtype) ? SIGN_BIT : 0u);
    uvec2 up = plus(to, negated(from));
    bool is_down = is_below(to ^ bias, from ^ bias);
    return float_of_wide(mix(up, negated(up), bvec2(is_down)), false) * mix(1.0, -1.0, is_down);
}

uvec2 float_result(float value) {
    return uvec2(from_float(RESULT_DTYPE, value), 0u);
}

// Correctly rounded, so that the mean of equal numbers is that number wherever their sum is exact.
float over_divisor(float value) {
    return mix(divide_exactly(value, p.divisor), value, is_nan(value));
}

uvec2 wrapped_result(uvec2 value) {
    return BYTES_OF(RESULT_DTYPE) == 8 ? value : uvec2(value.x & mask_of(RESULT_DTYPE), 0u);
}

#if KIND <= KIND_MEAN && IN_FLOATS

const State NO_STATE = 0u;

State state_of(uvec2 bits, uint position) {
    return floatBitsToUint(float_of(bits));
}

State combined(State a, State b) {
    return floatBitsToUint(uintBitsToFloat(a) + uintBitsToFloat(b));
}

uvec2 result_of(State state) {
    float sum = uintBitsToFloat(state);
    return float_result(KIND == KIND_MEAN ? over_divisor(sum) : sum);
}

#elif KIND <= KIND_MEAN
// The state has 32 bits where the host knows that those will do for one workgroup.

const State NO_STATE = State(0u);

State state_of(uvec2 bits, uint position) {
    return State(extended(DTYPE, bits));
}

State combined(State a, State b) {
    return State(plus(as_vector(a).xy, as_vector(b).xy));
}

uvec2 whole_sum(State state) {
    uvec2 sum = as_vector(state).xy;
    return STATE_BYTES == 8 ? sum : extended(IS_SIGNED_INTEGER(DTYPE) ? INT32 : UINT32, sum);
}

uvec2 result_of(State state) {
#if KIND == KIND_SUM
    return wrapped_result(whole_sum(state));
#elif STATE_BYTES == 4
    return float_result(over_divisor(to_float(IS_SIGNED_INTEGER(DTYPE) ? INT32 : UINT32, state)));
#else
    return float_result(over_divisor(float_of_wide(state, IS_SIGNED_INTEGER(DTYPE))));
#endif
}

#elif KIND == KIND_PRODUCT && IN_FLOATS
// A float from 1 to 2 in magnitude, and a power of two. Otherwise one part of a line could overflow
// and another underflow, which would give NaN. Zero, infinity and NaN stand for themselves.

const State NO_STATE = uvec2(127u << 23, 0u);

State normalised(float value, int power) {
    uint bits = floatBitsToUint(value);
    int exponent;
    uint scaled_bits = bits & SIGN_BIT | 127u << 23 | mantissa_of(value, exponent) & 0x7fffffu;
    bool is_ordinary = magnitude_bits(value) - 1u < INFINITY_BITS - 1u;
    int sum = clamp(power + exponent - 127, -(1 << 29), 1 << 29);
    return mix(uvec2(bits, 0u), uvec2(scaled_bits, sum), bvec2(is_ordinary));
}

State state_of(uvec2 bits, uint position) {
    return normalised(float_of(bits), 0);
}

State combined(State a, State b) {
    return normalised(uintBitsToFloat(a.x) * uintBitsToFloat(b.x), int(a.y + b.y));
}

uvec2 result_of(State state) {
    int power = int(state.y);
    uint normal = state.x + (state.y << 23), sign_bit = state.x & SIGN_BIT;
    uint subnormal = (state.x & 0x7fffffu | 0x800000u) >> clamp(-126 - power, 0, 31);
    uint finite = mix(normal, sign_bit | subnormal, power < -126);
    return float_result(uintBitsToFloat(mix(finite, sign_bit | INFINITY_BITS, power > 127)));
}

#elif KIND == KIND_PRODUCT

const State NO_STATE = uvec2(1u, 0u);

State state_of(uvec2 bits, uint position) {
    return extended(DTYPE, bits);
}

State combined(State a, State b) {
    uint high, low;
    umulExtended(a.x, b.x, high, low);
    return uvec2(low, high + a.x * b.y + a.y * b.x);
}

uvec2 result_of(State state) {
    return wrapped_result(state);
}

#elif IS_PLAIN_EXTREME
// The high bits are the element itself. The others may hold anything, since they only break ties.

const int SPARE_BITS = 32 - BITS_OF(DTYPE);
const State NO_STATE = (KIND == KIND_MAX ? 0u : ~0u) ^ (IS_SIGNED_INTEGER(DTYPE) ? SIGN_BIT : 0u);

State state_of(uvec2 bits, uint position) {
    return bits.x << SPARE_BITS;
}

State combined(State a, State b) {
    int first = int(a), second = int(b);
    if (KIND == KIND_MAX) return IS_SIGNED_INTEGER(DTYPE) ? uint(max(first, second)) : max(a, b);
    return IS_SIGNED_INTEGER(DTYPE) ? uint(min(first, second)) : min(a, b);
}

uvec2 result_of(State state) {
    return uvec2(DTYPE == BOOL ? min(state >> SPARE_BITS, 1u) : state >> SPARE_BITS, 0u);
}

#elif KIND <= KIND_ARGMIN
// Elements are compared as unsigned keys, so that no driver can lose a NaN or flush a subnormal.
// Where the result is a position, that follows the key.

const bool SEEKS_LARGEST = KIND == KIND_MAX || KIND == KIND_ARGMAX;
const bool HAS_LONG_KEY = BYTES_OF(DTYPE) == 8;
const int SPARE_BITS = max(32 - BITS_OF(DTYPE), 0);
const uint SPARE_MASK = (1u << SPARE_BITS) - 1u;
const uint WORST = SEEKS_LARGEST ? 0u : ~0u;
const State NO_STATE = State(uvec4(WORST, HAS_LONG_KEY ? WORST : ~0u, ~0u, 0u));

// From an integer to its key, and back.
uvec2 integer_rank(uvec2 bits) {
    uint bias = IS_SIGNED_INTEGER(DTYPE) ? SIGN_BIT >> SPARE_BITS : 0u;
    return bits ^ (HAS_LONG_KEY ? uvec2(0u, bias) : uvec2(bias, 0u));
}

// A float's key is in the high bits. It counts from the worst infinity, so that NaNs beyond that
// wrap round to join those beyond the best. The smallest float is the largest of the negated ones.
const uint HIGH_INFINITY = DTYPE == FLOAT16 ? 0x7c000000u : INFINITY_BITS;
const uint FIRST_RANK = ~(SIGN_BIT | HIGH_INFINITY), NEGATION = WORST & SIGN_BIT;

uint float_rank(uint bits) {
    uint high = bits << SPARE_BITS ^ NEGATION, signs = uint(int(high) >> 31);
    uint rank = (high ^ (signs | SIGN_BIT)) - FIRST_RANK;
    // The two zeros tie for a position, and so do all NaNs.
    if (SEEKS_POSITION) rank = min(rank + ~signs, 2u * HIGH_INFINITY + SPARE_MASK + 1u);
    return rank ^ WORST;
}

uint float_of_rank(uint rank) {
    uint high = (rank ^ WORST) + FIRST_RANK;
    return (mix(~high, high ^ SIGN_BIT, high >= SIGN_BIT) ^ NEGATION) >> SPARE_BITS;
}

State state_of(uvec2 bits, uint position) {
    uvec2 key = IS_FLOAT(DTYPE) ? uvec2(float_rank(bits.x), 0u) : integer_rank(bits);
    if (DTYPE == BOOL && SEEKS_POSITION) key.x = min(key.x, 1u);
    if (SEEKS_POSITION) key.x = IS_FLOAT(DTYPE) ? key.x & ~SPARE_MASK : key.x << SPARE_BITS;
    // Of two equal keys, the earlier must be the better.
    if (SHARES_WORD) key.x |= position ^ ~WORST & SPARE_MASK;
    return State(uvec4(key.x, HAS_LONG_KEY ? key.y : position, position, 0u));
}

uint position_in(State state) {
    uvec4 words = as_vector(state);
    if (SHARES_WORD) return first_position + ((words.x ^ ~WORST) & SPARE_MASK);
    return HAS_LONG_KEY ? words.z : words.y;
}

State combined(State a, State b) {
#if STATE_BYTES == 4
    return SEEKS_LARGEST ? max(a, b) : min(a, b);
#else
    uvec2 first = uvec2(a.x, HAS_LONG_KEY ? a.y : 0u), second = uvec2(b.x, HAS_LONG_KEY ? b.y : 0u);
    bool is_better = SEEKS_LARGEST ? is_below(first, second) : is_below(second, first);
    bool is_earlier = SEEKS_POSITION && position_in(b) < position_in(a);
    return mix(is_better, is_earlier, first == second) ? b : a;
#endif
}

uvec2 result_of(State state) {
    uvec2 key = as_vector(state).xy;
    if (SEEKS_POSITION) return uvec2(position_in(state), 0u);
    return IS_FLOAT(DTYPE) ? uvec2(float_of_rank(key.x), 0u) : integer_rank(key);
}

#else
// Four words: a count, a pivot, the mean less the pivot, and the sum of squares about the mean.
// They combine as in Chan, Golub and LeVeque (1979). The pivot is one of the elements, so a mean
// that is far larger than the spread costs no accuracy.

const State NO_STATE = uvec4(0u);
// A float cannot hold all of a 32-bit integer, so that pivot is an unsigned one in the same order.
const bool HAS_WHOLE_PIVOT = DTYPE == INT32 || DTYPE == UINT32;

State state_of(uvec2 bits, uint position) {
    float value = float_of(bits);
    uint bias = DTYPE == INT32 ? SIGN_BIT : 0u;
    uint pivot = HAS_WHOLE_PIVOT ? bits.x ^ bias : floatBitsToUint(value);
    bool is_finite = !IS_FLOAT(DTYPE) || magnitude_bits(value) < INFINITY_BITS;
    // The NaN goes in the mean, so that the squares start as a constant. `combined` spreads it.
    return uvec4(floatBitsToUint(1.0), pivot, is_finite ? 0u : ~SIGN_BIT, 0u);
}

float between_pivots(uint from, uint to) {
    if (!HAS_WHOLE_PIVOT) return uintBitsToFloat(to) - uintBitsToFloat(from);
    float size = nearest_float(max(from, to) - min(from, to));
    return mix(size, -size, to < from);
}

// Squares underflow long before their roots do. So a sum of them that is under SMALL is kept times
// ROOT_SCALE squared, and negated to say so. No other dtype has such small gaps.
const bool MAY_BE_SCALED = DTYPE == FLOAT32;
const float SMALL = exp2(-64.0), ROOT_SCALE = exp2(63.0), UNSCALE = exp2(-126.0);

// Two sums of squares, and `gap * gap * weight`.
float add_squares(float a, float b, float gap, float weight) {
    if (!MAY_BE_SCALED) return a + b + gap * (gap * weight);
    float plain = mix(a, a * -UNSCALE, a < 0.0) + mix(b, b * -UNSCALE, b < 0.0);
    plain += gap * (gap * weight);
    float scaled_gap = sealed(gap * ROOT_SCALE);
    return mix(plain, a + b - scaled_gap * (scaled_gap * weight), plain < SMALL);
}

State combined(State first, State second) {
    vec4 a = uintBitsToFloat(first), b = uintBitsToFloat(second);
    float count = a.x + b.x, share = b.x / max(count, 1.0);
    uint pivot = mix(first.y, second.y, a.x == 0.0);
    float gap = mix(sealed(between_pivots(pivot, second.y)) + (b.z - a.z), 0.0, b.x == 0.0);
    float squares = add_squares(a.w, b.w, gap, share * a.x);
    uvec3 rest = floatBitsToUint(vec3(count, a.z + gap * share, squares));
    return uvec4(rest.x, pivot, rest.yz);
}

uvec2 result_of(State state) {
    bool is_scaled = MAY_BE_SCALED && state.w - SIGN_BIT < INFINITY_BITS;
    float variance = over_divisor(uintBitsToFloat(state.w & ~SIGN_BIT));
    bool is_ordinary = magnitude_bits(variance) - 1u < INFINITY_BITS - 1u;
    if (KIND == KIND_DEVIATION) {
        float root = sqrt(variance) * mix(1.0, 1.0 / ROOT_SCALE, is_scaled);
        return float_result(mix(variance, root, is_ordinary));
    }
    // On the bits, since a driver may flush a subnormal product.
    uint subnormal = uint(min(variance, 1.0) * 8388608.0 + 0.5);
    uint unscaled = mix(floatBitsToUint(variance) - (126u << 23), subnormal, variance < 1.0);
    return float_result(mix(variance, uintBitsToFloat(unscaled), is_scaled && is_ordinary));
}

#endif

// What a launch stores: the result, or else a state for a later launch to go on from.
uvec4 stored_bits(State state) {
#if !TO_STATES
    return as_vector(result_of(state));
#elif KIND <= KIND_MEAN && !IN_FLOATS
    return as_vector(whole_sum(state));
#elif (KIND == KIND_ARGMAX || KIND == KIND_ARGMIN) && STATE_BYTES == 4
    return uvec4(state & ~SPARE_MASK, position_in(state), 0u, 0u);
#else
    return as_vector(state);
#endif
}
