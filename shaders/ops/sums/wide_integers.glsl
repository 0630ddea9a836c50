// Exact sums of any integers. Words: the bias that rounds a sum which is not negative, that for
// a negative one, a short divisor's multiplier and shift, and the divisor, in two words each.
// With a HUGE_DIVISOR, their upper halves follow in the same order.
#include "int128.glsl"

#define Value uvec4

Value tap(int row, int element) {
#if LOADED_BYTES == 16
    return stored(row, element);
#else
    uint bits = stored(row, element);
    return NEVER_NEGATIVE != 0 ? uvec4(bits, 0u, 0u, 0u) : wide_of(SOURCE, bits);
#endif
}

// A shader holds hundreds of terms, so those that fit 64 bits leave the upper words alone.

Value multiply(Value value, uint weight) {
#if FITS_64_BITS
    uint high, low;
    umulExtended(value.x, weight, high, low);
    if (NEVER_NEGATIVE == 0) high -= value.x & uint(int(weight) >> 31);
    return uvec4(low, high + value.y * weight, 0u, 0u);
#else
    return NEVER_NEGATIVE != 0 ? wide_multiply(value, weight) : wide_multiply(value, int(weight));
#endif
}

Value add(Value a, Value b) {
#if FITS_64_BITS
    uint carry, low = uaddCarry(a.x, b.x, carry);
    return uvec4(low, a.y + b.y + carry, 0u, 0u);
#else
    return wide_add(a, b);
#endif
}

uvec4 wide_constant(int index) {
    uvec4 value = uvec4(formula_word(index), formula_word(index + 1), 0u, 0u);
#ifdef HUGE_DIVISOR
    value.zw = uvec2(formula_word(index + 8), formula_word(index + 9));
#endif
    return value;
}

DestBits finish(Value sum, int element) {
#if STORED_BYTES == 16
    return narrowed(sum);
#else
    uvec4 biased = wide_add(sum, wide_constant(NEVER_NEGATIVE == 0 && is_negative(sum) ? 2 : 0));
    // Below zero, floor(n / d) is ~(~n / d).
    bool flip = NEVER_NEGATIVE == 0 && is_negative(biased);
    uvec4 dividend = flip ? ~biased : biased;
#if DIVISOR_SHIFT
    uint quotient = shift_divide(dividend, DIVISOR_SHIFT);
#elif SHORT_DIVISION
    uint quotient = short_divide(dividend, formula_word(6), wide_constant(4).xy);
#else
    uint quotient = wide_divide(dividend, wide_constant(6));
#endif
    return flip ? from_int(DEST, ~int(min(quotient, ~SIGN_BIT))) : from_uint(DEST, quotient);
#endif
}
