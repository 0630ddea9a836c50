// Sums in float32. Quantised values are summed as stored, and made real once, at the end.
// Words: the divisor's reciprocal, and the total of the weights.
#include "../../stencil/reals.glsl"

#define Value float
#define Quad vec4

Value tap(int row, int element) {
#if IN_TILES && SOURCE == UINT8 && !HAS_PROLOGUE && !TALL_WINDOW && defined(FLOAT16_ARITHMETIC)
    // A byte is the low bits of a float16 from 1,024 up, and two such take less than a conversion.
    uint base = 0x64006400u + gl_WorkGroupID.y;
    uint pair = (stored_word(row, element) >> 8 * (element & 1) & 0x00ff00ffu) | base;
    return float((unpackFloat2x16(pair) - unpackFloat2x16(0x64006400u))[element >> 1]);
#else
    return to_float(SOURCE, stored(row, element));
#endif
}

Value multiply(Value value, uint weight) {
    return value * uintBitsToFloat(weight);
}

float real_sum(float sum, int element) {
#if SOURCE_SCALES
    Quantization q = quantization_at(0, SOURCE_SCALES, SOURCE_EVERY, element, 0);
    float gain = uintBitsToFloat(formula_word(1));
    return settled(add_product(sum, gain, float(-q.zero_point)) * q.scale);
#else
    return sum;
#endif
}

float divided(float sum) {
    return DIVIDES != 0 ? settled(sum * uintBitsToFloat(formula_word(0))) : sum;
}

uint finish(Value sum, int element) {
    float real = real_sum(sum, element);
    // Otherwise overflow.glsl has divided already.
    if (MAY_OVERFLOW == 0) real = divided(real);
    if (DEST_SCALES > 0) return from_real(real, element);
#if defined(MEAN_OF_BYTES) && NEVER_NEGATIVE && !DIVIDES
    return uint(real + 0.5);
#elif NEVER_NEGATIVE && !DIVIDES && !IS_FLOAT(DEST) && BYTES_OF(DEST) < 4
    return uint(min(TRUNCATE != 0 ? real : real + 0.5, float(highest_of(DEST))));
#endif
    return TRUNCATE != 0 ? from_float_truncated(DEST, real) : from_float_half_up(DEST, real);
}
