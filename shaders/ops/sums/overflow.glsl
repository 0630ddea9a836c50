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
            line = add_by_table(line, value, SEPARABLE != 0 ? HEIGHT + dx : dy * WIDTH + dx);
        }
        sum = SEPARABLE != 0 ? add_by_table(sum, line, dy) : sum + line;
    }
    float result = divided(sum) * uintBitsToFloat(formula_word(3));
    // Rounding must not take an average beyond its terms, so a flat region keeps its value.
    bool is_bounded = formula_word(4) != 0u && magnitude_bits(sum) < INFINITY_BITS;
    return mix(result, clamp(result, least, most), is_bounded);
}

// Ordinary blocks pay one addition an element for the test. What costs is the registers that the
// rare second sum takes from them, and so it keeps out of their way where they are scarce.
#define FOR_BLOCK FOR_UNROLLED(row, ROWS) FOR_UNROLLED(i, VALUES)

#if IN_BLOCKS && !IN_TILES && DEST == FLOAT32 && !HAS_EPILOGUE
#define AMENDS_STORED (FEW_REGISTERS || HEIGHT == 1 || WIDTH == 1 || (SHIFTED_STORES && HOLDS_ROWS))
#else
#define AMENDS_STORED 0
#endif

#if AMENDS_STORED
#define AMEND(TOTAL) FOR_BLOCK TOTAL(row, i) = divided(TOTAL(row, i));

// The results are in memory by now, and each invocation goes over the vectors that it stored.
void after_storing() {
    float size = 0.0;
    FOR_BLOCK size += abs(uintBitsToFloat(results[row][i]));
    if (magnitude_bits(size) < HUGE_BITS) return;
    FOR_ROLLED(place, min(ROWS, p.end.y - origin.y) * VALUES) {
        int row = place / VALUES, lane = place % VALUES;
        int element = lane + int((0u - block_address(row)) & 15u) / 4;
        bool is_stored = origin.x + element >= p.first.x && origin.x + element < p.end.x;
        if (!is_stored || !is_in_channel_window(element)) continue;
        uint index = (block_address(row) + 15u) >> 4;
        if ((word_of(dest[index], lane) & ~SIGN_BIT) < HUGE_BITS) continue;
        uint bits = floatBitsToUint(sum_again(row, element));
        // Another invocation may own the rest of a vector at the window's edge.
        if (lane == 0) dest[index].x = bits;
        if (lane == 1) dest[index].y = bits;
        if (lane == 2) dest[index].z = bits;
        if (lane == 3) dest[index].w = bits;
    }
}
#elif FEW_REGISTERS
// These GPUs keep an indexed array in memory, so a total is picked out by comparisons.
#define AMEND(TOTAL) \
    float size = 0.0; \
    FOR_BLOCK { \
        TOTAL(row, i) = divided(TOTAL(row, i)); \
        size += abs(TOTAL(row, i)); \
    } \
    FOR_ROLLED(place, magnitude_bits(size) < HUGE_BITS ? 0 : ROWS * VALUES) { \
        float total = 0.0; \
        FOR_BLOCK total = mix(total, TOTAL(row, i), place == row * VALUES + i); \
        if (magnitude_bits(total) < HUGE_BITS) continue; \
        total = sum_again(place / VALUES, place % VALUES); \
        FOR_BLOCK TOTAL(row, i) = mix(TOTAL(row, i), total, place == row * VALUES + i); \
    }

void after_storing() {}
#else
// A zero that the compiler cannot see sends the many totals of a streamed block to local memory.
#define SAVED(row, i) saved[row * VALUES + i + (HOLDS_ROWS != 0 ? 0 : int(gl_WorkGroupID.y))]

// Turns each TOTAL(row, element) into its result.
#define AMEND(TOTAL) \
    float size = 0.0; \
    FOR_BLOCK { \
        TOTAL(row, i) = divided(TOTAL(row, i)); \
        size += abs(TOTAL(row, i)); \
    } \
    if (magnitude_bits(size) >= HUGE_BITS) { \
        float saved[ROWS * VALUES]; \
        FOR_BLOCK SAVED(row, i) = TOTAL(row, i); \
        FOR_ROLLED(place, ROWS * VALUES) { \
            if (magnitude_bits(saved[place]) < HUGE_BITS) continue; \
            saved[place] = sum_again(place / VALUES, place % VALUES); \
        } \
        FOR_BLOCK TOTAL(row, i) = SAVED(row, i); \
    }

void after_storing() {}
#endif
