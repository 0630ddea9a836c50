// A block's neighbourhood in the invocation's own registers: all its rows, or one at a time. Rows
// are aligned and borders are filled in here. Neighbours load the same halo, which the cache
// serves; that is twice as fast as sharing it, since shared memory limits how many groups run.

const int PER_WORD = 4 / LOADED_BYTES;

// The elements before the block in a row's span. Rows that are shifted anyway start at the margin.
const int LEFT_HALO = SHIFTED_LOADS != 0 ? LEFT_MARGIN : (LEFT_MARGIN + PER_WORD - 1) & -PER_WORD;
// In words.
const int SPAN = (LEFT_HALO + LOADED_LANES + RIGHT_MARGIN + PER_WORD - 1) / PER_WORD;
const int HELD_ROWS = HOLDS_ROWS != 0 ? TOP + LOADED_ROWS + BOTTOM : 1;

// Whether a span may start inside a word, and so takes one more.
#define SPLITS_WORDS (SHIFTED_LOADS * (1 - LOADED_BYTES / 4))

// The words of a row's first unit that come before the span: at most, if the rows are shifted.
const int UNIT_WORDS = UNIT_BYTES / 4;
const int LEAD = (SHIFTED_LOADS != 0 ? -1 : -LEFT_HALO / PER_WORD) & (UNIT_WORDS - 1);
const int UNITS = (LEAD + SPAN + SPLITS_WORDS + UNIT_WORDS - 1) / UNIT_WORDS;

int source_rows[HELD_ROWS];
Unit units[HELD_ROWS * UNITS];
uint words[HELD_ROWS * SPAN];

#include "block_borders.glsl"

// The word that holds an element, and the element's place in it.
uint stored_word(int row, int element) {
    return words[HOLDS_ROWS * (TOP + row) * SPAN + (LEFT_HALO + element) / PER_WORD];
}

int stored_lane(int element) {
    return (LEFT_HALO + element) % PER_WORD;
}

uint span_address(int source_row) {
    uint start = row_address(p.source, source_row, SOURCE_PLANE);
    return start + uint((origin.x - LEFT_HALO) * LOADED_BYTES);
}

// Words come straight from the units: Mesa miscompiles a long copy between arrays at an offset.
uint loaded_word(int row, int word) {
    return WORD_OF(units[row * UNITS + word / UNIT_WORDS], word % UNIT_WORDS);
}

// A word of a row's span, before any shift within words. `phase` ends as the span's address does.
uint span_word(int row, int word, uint phase) {
#if SHIFTED_LOADS && UNIT_BYTES > 4
    const int TWO = 2 % UNIT_WORDS;
    bool skips_two = (phase & 8u) != 0u;
    uint even = mix(loaded_word(row, word), loaded_word(row, word + TWO), skips_two);
    uint odd = mix(loaded_word(row, word + 1), loaded_word(row, word + 1 + TWO), skips_two);
    return mix(even, odd, (phase & 4u) != 0u);
#else
    return loaded_word(row, LEAD + word);
#endif
}

// The pitch is a multiple of these bytes, and so rows that are a CYCLE apart are aligned alike.
const int ROW_GRAIN = SHIFTED_LOADS != 0 ? LOADED_BYTES : UNIT_BYTES, CYCLE = UNIT_BYTES / ROW_GRAIN;

// There is no branch here, so that all the loads are in flight at once.
void load_spans(bool is_inner) {
    FOR_UNROLLED(i, HELD_ROWS * UNITS) {
        int row = i / UNITS;
        uint address = span_address(source_rows[row]);
        uint inner = span_address(source_rows[row % CYCLE]) / uint(UNIT_BYTES);
        inner += uint(row / CYCLE * (int(p.source.x) >> findLSB(ROW_GRAIN)) + i % UNITS);
        units[i] = source[is_inner ? inner : unit_inside(address + uint(i % UNITS * UNIT_BYTES))];
    }
    FOR_MANY(i, HELD_ROWS * SPAN) {
        int row = i / SPAN;
        uint known = uint(((row - TOP) * PITCH - LEFT_HALO) * LOADED_BYTES);
        uint phase = span_address(source_rows[is_inner ? row % CYCLE : row]);
        if (IN_STEP != 0 && is_inner) phase = known;
        uint word = span_word(row, i % SPAN, phase);
#if SPLITS_WORDS
        // A shift by 32 is undefined, but this multiplier wraps to zero there.
        uint bits = 8u * (phase & 3u);
        word = (word >> bits) + span_word(row, i % SPAN + 1, phase) * (2u << (31u - bits));
#endif
#if HAS_CONSTANT
        word = mix(word, constant_row_word(i % SPAN), source_rows[row] == NOWHERE);
#endif
        words[i] = word;
    }
}

uint loaded_element(int row, int element) {
    return lane_of(LOADED, stored_word(row, element), stored_lane(element));
}

#if HAS_PROLOGUE
const int READ = LEFT_MARGIN + LOADED_LANES + RIGHT_MARGIN;

// Each element goes through the prologue once, however many taps read it.
uint prepared[HELD_ROWS * READ];

void run_prologue() {
    FOR_UNROLLED(row, HELD_ROWS) {
        FOR_UNROLLED(i, READ) {
            int element = i - LEFT_MARGIN;
            bool is_beside = uint(origin.x + element) >= uint(p.extent.x * CHANNELS);
            bool is_outside = any(bvec2(is_beside, source_rows[row] == NOWHERE));
            uint bits = loaded_element(row - TOP, element);
            prepared[row * READ + i] = after_loading(bits, is_outside, element, 0);
        }
    }
}

uint stored_element(int row, int element) {
    return prepared[HOLDS_ROWS * (TOP + row) * READ + LEFT_MARGIN + element];
}
#else
#define run_prologue()
#define stored_element loaded_element
#endif

#if PAIRED
// The second of a pair lies PAIR_ROWS and PAIR_LANES on from the first.

uint low_halves(uint first, uint second) {
    return bitfieldInsert(first, second, 16, 16);
}

uint high_halves(uint first, uint second) {
    return bitfieldInsert(second, first >> 16, 0, 16);
}

uint stored(int row, int element) {
#if HAS_PROLOGUE
    uint second = stored_element(row + PAIR_ROWS, element + PAIR_LANES);
    return stored_element(row, element) | second << 16;
#else
    uint first = stored_word(row, element);
    uint second = stored_word(row + PAIR_ROWS, element + PAIR_LANES);
    int lane = stored_lane(element);
    uint halves = mix(low_halves(first, second), high_halves(first, second), lane >= 2);
    return (halves >> (8 * (lane & 1))) & 0x00ff00ffu;
#endif
}

uint pair_to_store(uint pair, int element) {
#if HAS_EPILOGUE
    uint second = before_storing(pair >> 16, element + PAIR_LANES);
    pair = before_storing(pair & 0xffu, element) | second << 16;
#endif
    return pair;
}
#else
uint stored(int row, int element) {
    return stored_element(row, element);
}
#endif

void load_rows(int first) {
    int y = origin.y + first;
    FOR_UNROLLED(row, HELD_ROWS) source_rows[row] = y + row;
    // A row at a time, a branch would keep the loads apart.
    bool is_inner = HOLDS_ROWS != 0 && y >= 0 && y + HELD_ROWS <= p.extent.y;
#if defined(SLICES_BEFORE) && HAS_CONSTANT
    is_inner = is_inner && source_plane != NOWHERE;
#endif
#if (SHIFTED_LOADS && HOLDS_ROWS) || IN_TILES
    // Rows that follow one another well inside the binding need no clamp, and have known phases.
    uint spare = uint(max(int(p.source_bytes - uint(UNITS * UNIT_BYTES)), 0));
    if (is_inner && max(span_address(y), span_address(y + HELD_ROWS - 1)) < spare) load_spans(true);
    else
#endif
    {
        if (!is_inner) FOR_UNROLLED(row, HELD_ROWS) source_rows[row] = source_row(y + row);
        load_spans(false);
    }
    if (REPLICATES_TOTALS == 0) fill_ends();
    run_prologue();
}

#ifdef SLICES_BEFORE
void need_slice(int slices_on) {
    choose_slice(slices_on);
#if HOLDS_ROWS
    load_rows(-TOP);
#endif
}
#endif

void need_row(int row) {
#if !HOLDS_ROWS
    load_rows(row);
#endif
}
