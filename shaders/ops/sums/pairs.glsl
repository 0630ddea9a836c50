// Averages of bytes, two at a time. DIVISOR is at most 256, so no sum outgrows its half of a word.

#define Value uint

Value tap(int row, int element) {
    return stored(row, element);
}

Value multiply(Value value, uint weight) {
    return value * weight;
}

uint finish(Value sums, int element) {
    const uint BIAS = uint(TRUNCATE != 0 ? 0 : DIVISOR / 2);
#if (DIVISOR & (DIVISOR - 1)) == 0
    return ((sums + BIAS * 0x00010001u) >> findLSB(DIVISOR)) & 0x00ff00ffu;
#else
    // Exact below 256 divisors, and it leaves the quotient in the top byte.
    const uint RECIPROCAL = uint((1 << 24) / DIVISOR + 1);
    uint low = ((sums & 0xffffu) + BIAS) * RECIPROCAL, high = ((sums >> 16) + BIAS) * RECIPROCAL;
    return high_halves(low, high) >> 8 & 0x00ff00ffu;
#endif
}
