// A float sum may overflow on its way to a result that does not, as over no-data values. So results
// that are huge or not finite are summed again, scaled down. Scaling every sum would cost time, and
// flush tiny values to zero.
// Words: that scale, a power of two; its reciprocal; and whether the weights make an average.

// Of 2^120.
const uint HUGE_BITS = 0x7b800000u;

// Straight from the source, since registers cannot be indexed.
float tap_again(int row, int element, int dy, int dx) {
    int x = source_column(int(uint(origin.x + element) / uint(CHANNELS)) + dx - LEFT);
    int y = source_row(origin.y + row + dy - TOP);
    uint bits = fetch(origin.z, y, x, channel_of(element));
    return to_float(SOURCE, after_loading(bits, min(x, y) == NOWHERE, element, 0));
}

// Mesa's software drivers allow an invocation only so many turns of all its loops.
#if WIDTH == 1
#define FOR_EACH_COLUMN FOR_UNROLLED
#else
#define FOR_EACH_COLUMN FOR_ROLLED
#endif

float sum_again(int row, int element) {
    float sum = 0.0, least = tap_again(row, element, TOP, LEFT), most = least;
    // Images that mark missing data with NaN should not pay for whole windows.
    if (is_nan(least)) sum = least;
    FOR_ROLLED(dy, is_nan(sum) ? 0 : HEIGHT) {
        float line = 0.0;
        FOR_EACH_COLUMN(dx, WIDTH) {
            float value = tap_again(row, element, dy, dx);
            least = min(least, value);
            most = max(most, value);
            value *= uintBitsToFloat(formula_word(2));
            line += weigh(value, SEPARABLE != 0 ? HEIGHT + dx : dy * WIDTH + dx);
        }
        sum += SEPARABLE != 0 ? weigh(line, dy) : line;
    }
    float result = divided(sum) * uintBitsToFloat(formula_word(3));
    // Rounding must not take an average beyond its terms, so a flat region keeps its value.
    bool is_bounded = formula_word(4) != 0u && magnitude_bits(sum) < INFINITY_BITS;
    return mix(result, clamp(result, least, most), is_bounded);
}

// Turns each TOTAL(row, element) into its result. Ordinary blocks pay one addition an element.
#define FOR_BLOCK FOR_UNROLLED(row, ROWS) FOR_UNROLLED(i, VALUES)
#define AMEND(TOTAL) \
    float size = 0.0; \
    FOR_BLOCK { \
        TOTAL(row, i) = divided(TOTAL(row, i)); \
        size += abs(TOTAL(row, i)); \
    } \
    if (magnitude_bits(size) >= HUGE_BITS) FOR_ROLLED(place, ROWS * VALUES) { \
        float result = 0.0; \
        FOR_BLOCK result = mix(result, TOTAL(row, i), row * VALUES + i == place); \
        if (magnitude_bits(result) < HUGE_BITS) continue; \
        result = sum_again(place / VALUES, place % VALUES); \
        FOR_BLOCK TOTAL(row, i) = mix(TOTAL(row, i), result, row * VALUES + i == place); \
    }
