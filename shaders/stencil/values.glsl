// What a stencil reads beside its source: a table, a constant border's values, and params. Where
// they lie in one binding, or the table is not needed, several of these arrays are the same.

// The border, as the sources of the TOP rows before the image, a spare word and the BOTTOM rows
// after it, and likewise for columns and any slices; the source's and then the destination's scales
// and zero points; the formula's own words.
INPUT(2) Table { uint table[]; };

#if CONSTANT_BINDING > 2
INPUT(CONSTANT_BINDING) Constants { uint constant_words[]; };
#else
#define constant_words table
#endif

#if PARAMS_BINDING > 2 && PARAMS_BINDING != CONSTANT_BINDING
INPUT(PARAMS_BINDING) Params { uint param_words[]; };
#elif PARAMS_BINDING > 2
#define param_words constant_words
#else
#define param_words table
#endif

#ifdef SLICES_BEFORE
const int FIRST_SCALE = HEIGHT + WIDTH + SLICES_BEFORE + 1 + SLICES_AFTER;
#else
const int FIRST_SCALE = HEIGHT + WIDTH;
#endif

uint formula_word(int index) {
    return table[FIRST_SCALE + 2 * (SOURCE_SCALES + DEST_SCALES) + index];
}

uint param_word(int index) {
    return param_words[(p.value_starts.y >> 2) + uint(index)];
}

#if HAS_CONSTANT
#ifdef SUMS_CONSTANT
SourceBits after_first_pass(uint bits);
#else
#define after_first_pass(bits) (bits)
#endif

uint stored_constant(int element, int planes_on) {
    const int BYTES = BYTES_OF(CONSTANT_DTYPE);
    int position = position_of(element, planes_on, CONSTANT_EVERY, CONSTANT_POSITIONS);
    uint byte = p.value_starts.x + uint(position * BYTES);
    return lane_of(CONSTANT_DTYPE, constant_words[byte >> 2], int(byte & 3u) / BYTES);
}

// What stands in the border for an element's channel and plane.
SourceBits border_constant(int element, int planes_on) {
    return after_first_pass(stored_constant(element, planes_on));
}
#endif
