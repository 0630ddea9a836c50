// A block's neighbourhood in the invocation's own registers: all its rows, or one at a time. Rows
// are aligned and borders are filled in here. Neighbours load the same halo, which the cache
// serves; that is twice as fast as sharing it, since shared memory limits how many groups run.

// In words.
const int LEFT_HALO = (LEFT_MARGIN + PER_WORD - 1) / PER_WORD;
const int SPAN = LEFT_HALO + (RUN + RIGHT_MARGIN + PER_WORD - 1) / PER_WORD;
const int HELD_ROWS = HOLDS_ROWS != 0 ? TOP + ROWS + BOTTOM : 1;

// The words that a row's first unit has before the span, at most, and the units that cover it.
const int UNIT_WORDS = UNIT_BYTES / 4;
const int LEAD = SHIFTED_LOADS != 0 ? UNIT_WORDS : -LEFT_HALO & (UNIT_WORDS - 1);
const int UNITS = (LEAD + SPAN + UNIT_WORDS - 1) / UNIT_WORDS;

int source_rows[HELD_ROWS];
uint words[HELD_ROWS * SPAN];

uint stored_word(int row, int word) {
    return words[HOLDS_ROWS * (TOP + row) * SPAN + LEFT_HALO + word];
}

uint span_address(int row) {
    uint block = row_address(p.source, source_rows[row], origin.z) + uint(origin.x * SOURCE_BYTES);
    return block - uint(4 * LEFT_HALO);
}

uint word_of(Unit units[UNITS], int word) {
#if UNIT_BYTES == 4
    return units[word];
#else
    return units[word / UNIT_WORDS][word % UNIT_WORDS];
#endif
}

void load_spans() {
    // A lone unit is as cheap to clamp as to check.
    bool is_inside = UNITS > 1 && FAST != 0;
    UNROLL for (int row = 0; row < HELD_ROWS; row++) {
        int spare = int(p.source_bytes - uint(UNITS * UNIT_BYTES));
        is_inside = all(bvec3(is_inside, spare > 0, span_address(row) < uint(spare)));
    }
    // Neither arm has a branch, so that all the loads are in flight at once.
    Unit units[HELD_ROWS][UNITS];
    if (is_inside) {
        UNROLL for (int i = 0; i < HELD_ROWS * UNITS; i++) {
            uint first = span_address(i / UNITS) / uint(UNIT_BYTES);
            units[i / UNITS][i % UNITS] = source[first + uint(i % UNITS)];
        }
    } else {
        UNROLL for (int i = 0; i < HELD_ROWS * UNITS; i++) {
            uint address = span_address(i / UNITS) + uint(i % UNITS * UNIT_BYTES);
            units[i / UNITS][i % UNITS] = source[unit_inside(address)];
        }
    }
    UNROLL for (int row = 0; row < HELD_ROWS; row++) {
        UNROLL for (int word = 0; word < SPAN; word++) {
#if SHIFTED_LOADS
            uint skip = span_address(row) % uint(UNIT_BYTES), bits = 8u * (skip & 3u);
            uint low = mix(word_of(units[row], word), word_of(units[row], word + UNIT_WORDS - 1), skip >= 4u);
            uint high = mix(word_of(units[row], word + 1), word_of(units[row], word + UNIT_WORDS), skip >= 4u);
            // A shift by 32 is undefined, but this multiplier wraps to zero there.
            uint value = (low >> bits) + high * (2u << (31u - bits));
#else
            uint value = word_of(units[row], LEAD + word);
#endif
            bool is_constant = HAS_CONSTANT != 0 && source_rows[row] == NOWHERE;
            words[row * SPAN + word] = mix(value, p.fill.x, is_constant);
        }
    }
}

// Replaces the elements that lie in the border past either end of the rows.
void fill_columns() {
    UNROLL for (int offset = -LEFT_MARGIN; offset < RUN + RIGHT_MARGIN; offset++) {
        // Where the window is whole vectors, so are the blocks in it.
        if (SHIFTED_STORES == 0 && offset >= 0 && offset < RUN) continue;
        int element = origin.x + offset;
        bool is_left = uint(~element) < uint(LEFT * CHANNELS);
        bool is_right = uint(element - p.extent.x * CHANNELS) < uint(RIGHT * CHANNELS);
        if (!any(bvec2(is_left, is_right))) continue;
        uint from_first = uint(element + LEFT * CHANNELS);
        int x = source_column(int(from_first / uint(CHANNELS)) - LEFT);
        int place = LEFT_HALO * PER_WORD + offset, shift = place % PER_WORD * BITS_OF(SOURCE);
        UNROLL for (int row = 0; row < HELD_ROWS; row++) {
            int word = row * SPAN + place / PER_WORD;
            uint bits = fetch(origin.z, source_rows[row], x, int(from_first % uint(CHANNELS)));
            words[word] = bitfieldInsert(words[word], bits, shift, BITS_OF(SOURCE));
        }
    }
}

void load_rows(int first) {
    int y = origin.y + first;
    UNROLL for (int row = 0; row < HELD_ROWS; row++) source_rows[row] = y + row;
    // A row at a time, the branch would keep the loads apart.
    if (HOLDS_ROWS == 0 || y < 0 || y + HELD_ROWS > p.extent.y) {
        UNROLL for (int row = 0; row < HELD_ROWS; row++) source_rows[row] = source_row(y + row);
    }
    load_spans();
    bool at_side = origin.x < LEFT_MARGIN || origin.x + RUN + RIGHT_MARGIN > p.extent.x * CHANNELS;
    if (WIDTH > 1 && at_side) fill_columns();
}

void need_row(int row) {
#if !HOLDS_ROWS
    load_rows(row);
#endif
}
