// Reduces a rectangle cell by cell. The formula defines `Value`, `tap`, `combine` and its
// `IDENTITY`, `weigh` and `finish`. Weights are numbered row by row.

void compute() {
    Value totals[ROWS * VALUES];
    FOR_UNROLLED(i, ROWS * VALUES) totals[i] = IDENTITY;
    FOR_DOWN(read, ROWS + HEIGHT - 1) {
        need_row(read - TOP);
        FOR_UNROLLED(row, ROWS) {
            if (uint(read - row) >= uint(HEIGHT)) continue;
            FOR_ACROSS(dx, WIDTH) {
                FOR_UNROLLED(i, VALUES) {
                    Value value = tap(read - TOP, i + (dx - LEFT) * CHANNELS);
                    Value term = weigh(value, (read - row) * WIDTH + dx);
                    totals[row * VALUES + i] = combine(totals[row * VALUES + i], term);
                }
            }
        }
    }
    FOR_UNROLLED(i, ROWS * VALUES) {
        emit(i / VALUES, i % VALUES, finish(totals[i], i % VALUES));
    }
}
