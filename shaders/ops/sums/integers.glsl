// Exact sums that the host has shown to fit an int. Words: the bias that rounds a sum which is
// not negative, that for a negative one, and the divisor's multiplier and shift, in two words each.

#define Value int

Value tap(int row, int element) {
    return integer_of(SOURCE, stored(row, element));
}

Value multiply(Value value, uint weight) {
    return value * int(weight);
}

uint finish(Value sum, int element) {
#if DIVIDES && NEVER_NEGATIVE
    sum = int(divide(uint(sum) + formula_word(0), uvec2(formula_word(4), formula_word(5))));
#elif DIVIDES
    int biased = sum + int(mix(formula_word(0), formula_word(2), sum < 0));
    // Below zero, floor(n / d) is ~(~n / d).
    int flip = biased >> 31;
    sum = int(divide(uint(biased ^ flip), uvec2(formula_word(4), formula_word(5)))) ^ flip;
#endif
    return NEVER_NEGATIVE != 0 ? from_uint(DEST, uint(sum)) : from_int(DEST, sum);
}
