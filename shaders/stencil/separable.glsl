// Reduces a rectangle across and then down, or in a tile the other way round.
// The formula defines `Value`, `tap`, `combine` and its `IDENTITY`, `accumulate` and `finish`.
// Weights 0 to HEIGHT - 1 go down, and the next WIDTH across.
// It may define AMEND, which sees all the totals before they are finished.
#include "sliding.glsl"

#if IN_TILES
#include "separable_tiles.glsl"
#else
struct Line {
    Value values[VALUES];
};

Line combine(Line first, Line second) {
    FOR_UNROLLED(i, VALUES) {
        first.values[i] = combine(first.values[i], second.values[i]);
    }
    return first;
}

// Unless ANY_ORDER, every result takes its terms in one order, so rounding does not vary by place.

#ifdef STRETCH
// The row is more than registers hold, so the block moves along it, STRETCH pixels at a time.
Line across(int row) {
    Line line;
    FOR_UNROLLED(i, VALUES) line.values[i] = IDENTITY;
    int own = origin.x;
    FOR_ROLLED(stretch, (WIDTH + STRETCH - 1) / STRETCH) {
        int first = stretch * STRETCH;
        origin.x = own + (first - LEFT) * CHANNELS + LEFT_MARGIN;
        need_row(row);
        FOR_UNROLLED(dx, STRETCH) if (dx <= (WIDTH - 1) % STRETCH || first + STRETCH <= WIDTH) {
            FOR_UNROLLED(i, VALUES) {
                Value value = tap(row, i + dx * CHANNELS - LEFT_MARGIN);
                line.values[i] = accumulate(line.values[i], value, HEIGHT + first + dx);
            }
        }
    }
    origin.x = own;
    return line;
}
#else
Line across(int row) {
    need_row(row);
    Line line;
#if ANY_ORDER && IN_BLOCKS
#define READ_TAP(i) tap(row, (i) - LEFT * CHANNELS)
    SLIDE(Value, line.values, VALUES, WIDTH, CHANNELS, READ_TAP, FOR_ACROSS)
#else
    FOR_UNROLLED(i, VALUES) line.values[i] = IDENTITY;
    FOR_ACROSS(dx, WIDTH) {
        FOR_UNROLLED(i, VALUES) {
            Value value = tap(row, i + (dx - LEFT) * CHANNELS);
            line.values[i] = accumulate(line.values[i], value, HEIGHT + dx);
        }
    }
#endif
    return line;
}
#endif

void down(out Line lines[ROWS]) {
    // Sliding repeats the code that reads a row, and so is for rows that are short to read.
#if ANY_ORDER && IN_BLOCKS && (HOLDS_ROWS || WIDTH == 1)
#define READ_LINE(i) across((i) - TOP)
    SLIDE(Line, lines, ROWS, HEIGHT, 1, READ_LINE, FOR_DOWN)
#else
    FOR_UNROLLED(i, ROWS * VALUES) lines[i / VALUES].values[i % VALUES] = IDENTITY;
    FOR_DOWN(read, ROWS + HEIGHT - 1) {
        Line line = across(read - TOP);
        FOR_UNROLLED(row, ROWS) {
            if (uint(read - row) >= uint(HEIGHT)) continue;
            FOR_UNROLLED(i, VALUES) {
                lines[row].values[i] = accumulate(lines[row].values[i], line.values[i], read - row);
            }
        }
    }
#endif
}

void compute() {
    Line lines[ROWS];
    down(lines);
#ifdef AMEND
#define TOTAL_AT(row, i) lines[row].values[i]
    AMEND(TOTAL_AT)
#endif
    FOR_UNROLLED(row, ROWS) {
        FOR_UNROLLED(i, VALUES) emit(row, i, finish(lines[row].values[i], i));
    }
}
#endif
