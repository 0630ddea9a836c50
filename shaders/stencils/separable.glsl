// Reduces a rectangle across, then down. The formula defines `Value`, `tap`, `combine` and its
// `IDENTITY`, `weigh` and `finish`. Weights 0 to HEIGHT - 1 go down, and the next WIDTH across.

struct Line {
    Value values[VALUES];
};

Line combine(Line first, Line second) {
    UNROLL for (int i = 0; i < VALUES; i++) {
        first.values[i] = combine(first.values[i], second.values[i]);
    }
    return first;
}

// Sets each results[i] to the reduction of SIZE items, READ(i), READ(i + STEP) and so on. Windows
// go in groups of SIZE - 1, which overlap: each is a growing suffix of the first window of its
// group, with a growing prefix of what follows. So a result costs about three steps at any size.
#define SLIDE(Item, results, COUNT, SIZE, STEP, READ, FOR_SIZE) \
    const int GROUP = max(SIZE - 1, 1); \
    UNROLL for (int i = COUNT - 1; i >= 0; i--) { \
        int place = i / STEP % GROUP; \
        bool is_last = place == GROUP - 1 || i + STEP >= COUNT; \
        if (!is_last) results[i] = results[min(i + STEP, COUNT - 1)]; \
        FOR_SIZE(k, is_last ? SIZE - place : 1) { \
            Item item = READ(i + k * STEP); \
            results[i] = is_last && k == 0 ? item : combine(results[i], item); \
        } \
    } \
    Item prefixes[COUNT]; \
    UNROLL for (int i = 0; i < COUNT; i++) { \
        int place = i / STEP % GROUP; \
        if (place == 0) continue; \
        prefixes[i] = READ(i + (SIZE - 1) * STEP); \
        if (place > 1) prefixes[i] = combine(prefixes[max(i - STEP, 0)], prefixes[i]); \
        results[i] = combine(results[i], prefixes[i]); \
    }

// Unless ANY_ORDER, every result takes its terms in one order, so rounding does not vary by place.

Line across(int row) {
    need_row(row);
    Line line;
#if ANY_ORDER && IN_BLOCKS
#define READ_TAP(i) tap(row, (i) - LEFT * CHANNELS)
    SLIDE(Value, line.values, VALUES, WIDTH, CHANNELS, READ_TAP, FOR_ACROSS)
#else
    FOR_ACROSS(dx, WIDTH) {
        UNROLL for (int i = 0; i < VALUES; i++) {
            Value term = weigh(tap(row, i + (dx - LEFT) * CHANNELS), HEIGHT + dx);
            line.values[i] = dx == 0 ? term : combine(line.values[i], term);
        }
    }
#endif
    return line;
}

void down(out Line lines[ROWS]) {
    // Sliding repeats the code that reads a row, and so is for rows that are short to read.
#if ANY_ORDER && IN_BLOCKS && (HOLDS_ROWS || WIDTH == 1)
#define READ_LINE(i) across((i) - TOP)
    SLIDE(Line, lines, ROWS, HEIGHT, 1, READ_LINE, FOR_DOWN)
#else
    UNROLL for (int i = 0; i < ROWS * VALUES; i++) lines[i / VALUES].values[i % VALUES] = IDENTITY;
    FOR_DOWN(read, ROWS + HEIGHT - 1) {
        Line line = across(read - TOP);
        UNROLL for (int row = 0; row < ROWS; row++) {
            if (uint(read - row) >= uint(HEIGHT)) continue;
            UNROLL for (int i = 0; i < VALUES; i++) {
                Value term = weigh(line.values[i], read - row);
                lines[row].values[i] = combine(lines[row].values[i], term);
            }
        }
    }
#endif
}

void compute() {
    Line lines[ROWS];
    down(lines);
    UNROLL for (int row = 0; row < ROWS; row++) {
        UNROLL for (int i = 0; i < VALUES; i++) emit(row, i, finish(lines[row].values[i], i));
    }
}
