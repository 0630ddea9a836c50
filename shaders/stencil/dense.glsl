// Reduces a rectangle cell by cell. The formula defines `Value`, `tap`, `counts`, `accumulate`
// and its `IDENTITY`, and `finish`. Cells are numbered row by row.
// It may define AMEND, which sees all the totals before they are finished.
//
// In a volume it also defines FOR_SLICES, and the SLICES rectangles to reduce, from FIRST_SLICE on.

void compute() {
    Value totals[ROWS * VALUES];
    FOR_UNROLLED(i, ROWS * VALUES) totals[i] = IDENTITY;
#ifdef SLICES_BEFORE
    FOR_SLICES(slice, SLICES) {
        need_slice(FIRST_SLICE + slice - SLICES_BEFORE);
#else
    const int slice = 0;
    {
#endif
        FOR_DOWN(read, ROWS + HEIGHT - 1) {
            need_row(read - TOP);
            FOR_UNROLLED(row, ROWS) {
                if (uint(read - row) >= uint(HEIGHT)) continue;
                FOR_ACROSS(dx, WIDTH) {
                    int cell = (slice * HEIGHT + read - row) * WIDTH + dx;
                    if (!counts(cell)) continue;
                    FOR_UNROLLED(i, VALUES) {
                        Value term = tap(read - TOP, i + (dx - LEFT) * CHANNELS);
                        totals[row * VALUES + i] = accumulate(totals[row * VALUES + i], term, cell);
                    }
                }
            }
        }
    }
#ifdef AMEND
#define TOTAL_AT(row, i) totals[row * VALUES + i]
    AMEND(TOTAL_AT)
#endif
    FOR_UNROLLED(i, ROWS * VALUES) {
        emit(i / VALUES, i % VALUES, finish(totals[i], i % VALUES));
    }
}
