// The nearest integer to a weighted mean, which never saturates. Signed elements are raised by half
// their range, so that no sum is negative. The words are those of integers.glsl.

const uint SIGN = IS_SIGNED_INTEGER(SOURCE) ? 1u << (BITS_OF(SOURCE) - 1) : 0u;

uint divided(uint sum) {
    uvec2 by = uvec2(formula_word(4), formula_word(5));
    return DIVISOR_SHIFT != 0 ? sum >> DIVISOR_SHIFT : divide(sum, by);
}

#if BYTES_OF(SOURCE) < 4
#define Value uint

Value tap(int row, int element) {
    return stored(row, element) ^ SIGN;
}

uint finish(Value sum, int element) {
    return divided(sum + formula_word(0)) ^ SIGN;
}
#else
// An element's halves are summed apart, and so need no carry.
#define Value uvec2

Value tap(int row, int element) {
    uint bits = stored(row, element) ^ SIGN;
    return uvec2(bits & 0xffffu, bits >> 16);
}

uint finish(Value sum, int element) {
    uint high = divided(sum.y), rest = sum.y - high * formula_word(6);
    return ((high << 16) + divided((rest << 16) + sum.x + formula_word(0))) ^ SIGN;
}
#endif

Value multiply(Value value, uint weight) {
    return value * weight;
}

#if PAIRED
// Pairs of bytes fit their halves on the way down. Across, the lower sum runs into the upper.
#define PAIRS_OVERFLOW

uint finish_pair(uint both, uint upper) {
    return finish(both - (upper << 16), 0) + (finish(upper, 0) << 16);
}
#endif
