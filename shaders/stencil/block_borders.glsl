// Replaces the elements of a block's spans that lie past either end of the rows.
//
// Where the border falls in a span is known only at run time, and registers cannot be indexed. So
// it is fetched into a pattern which, repeated along the span, has each element in its place.

const int PERIOD = (REPLICATES != 0 ? 1 : max(max(LEFT, RIGHT), 1)) * CHANNELS;
// Where the window is whole vectors, so are the blocks in it, unless they move along the row.
#ifdef STRETCH
#define ENDS_WITH_ROWS 0
#else
#define ENDS_WITH_ROWS (!SHIFTED_STORES && !IN_TILES)
#endif

#if HAS_CONSTANT
// With a prologue, `after_loading` puts the constant in instead.
uint border_element(bool is_left, int row, int slot) {
    return HAS_PROLOGUE != 0 ? 0u : border_constant(slot - LEFT_HALO, 0);
}
#elif REPLICATES && ENDS_WITH_ROWS && LEFT_MARGIN <= LANES && RIGHT_MARGIN <= LANES
// The block ends where the row does, and so holds the pixel to repeat.
uint border_element(bool is_left, int row, int slot) {
    int pixel = LEFT_HALO + (is_left ? 0 : LOADED_LANES - CHANNELS);
    int element = pixel + (slot + pixel * (CHANNELS - 1)) % CHANNELS;
    return lane_of(LOADED, words[row * SPAN + element / PER_WORD], element % PER_WORD);
}
#else
uint border_element(bool is_left, int row, int slot) {
    int first = is_left ? -LEFT : p.extent.x;
    // Whole periods keep the operand of % from being negative.
    int past_first = origin.x - LEFT_HALO + slot - first * CHANNELS + PERIOD * SPAN * PER_WORD;
    uint element = uint(past_first) % uint(PERIOD);
    int x = source_column(first + int(element / uint(CHANNELS)));
    return fetch(SOURCE_PLANE, source_rows[row], x, int(element % uint(CHANNELS)));
}
#endif

// A span's word, in a row above or below the image that a constant border fills.
uint constant_row_word(int word) {
    uint bits = 0u;
    FOR_UNROLLED(lane, PER_WORD) {
        bits += border_element(true, 0, word * PER_WORD + lane) << (lane * BITS_OF(LOADED));
    }
    return bits;
}

// A span's word, with the border's elements in place of any that lie past the edge.
uint bordered(bool is_left, int word, uint own, uint border) {
    int edge = (is_left ? 0 : p.extent.x * CHANNELS) - (origin.x - LEFT_HALO);
    if (PER_WORD == 1) return mix(own, border, (word < edge) == is_left);
    // In two shifts, since one by 32 is undefined.
    int half_shift = clamp(edge - word * PER_WORD, 0, PER_WORD) * 16 / PER_WORD;
    uint past_edge = (~0u << half_shift << half_shift) ^ (is_left ? ~0u : 0u);
    return own ^ ((own ^ border) & past_edge);
}

void fill_end(bool is_left) {
    FOR_UNROLLED(row, HELD_ROWS) {
        const int SLOTS = min(PERIOD, SPAN * PER_WORD);
        uint pattern[SLOTS];
        FOR_UNROLLED(slot, SLOTS) pattern[slot] = border_element(is_left, row, slot);
        FOR_UNROLLED(word, SPAN) {
#if ENDS_WITH_ROWS
            if (uint(word * PER_WORD - LEFT_HALO) <= uint(LANES - PER_WORD)) continue;
#endif
            uint border = 0u;
            FOR_UNROLLED(lane, PER_WORD) {
                border += pattern[(word * PER_WORD + lane) % PERIOD] << (lane * BITS_OF(LOADED));
            }
            words[row * SPAN + word] = bordered(is_left, word, words[row * SPAN + word], border);
        }
    }
}

void fill_ends() {
#if LEFT
    if (origin.x < LEFT_MARGIN) fill_end(true);
#endif
#if RIGHT
    if (origin.x + LOADED_LANES + RIGHT_MARGIN > p.extent.x * CHANNELS) fill_end(false);
#endif
}
