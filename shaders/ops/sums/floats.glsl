// Sums in float32. Quantised values are summed as stored, and made real once, at the end.
// Words: the divisor's reciprocal, and the total of the weights.
#include "../../stencil/reals.glsl"

#define Value float

Value tap(int row, int element) {
    return to_float(SOURCE, stored(row, element));
}

Value multiply(Value value, uint weight) {
    return value * uintBitsToFloat(weight);
}

float divided(float sum) {
    return DIVIDES != 0 ? sum * uintBitsToFloat(formula_word(0)) : sum;
}

uint finish(Value sum, int element) {
    float real = real_of(sum, uintBitsToFloat(formula_word(1)), element, 0);
    // Otherwise overflow.glsl has divided already.
    if (MAY_OVERFLOW == 0) real = divided(real);
    if (DEST_SCALES > 0) return from_real(real, element);
#if NEVER_NEGATIVE && !DIVIDES && !IS_FLOAT(DEST) && BYTES_OF(DEST) < 4
    return uint(min(TRUNCATE != 0 ? real : real + 0.5, float(highest_of(DEST))));
#endif
    return TRUNCATE != 0 ? from_float_truncated(DEST, real) : from_float_half_up(DEST, real);
}
