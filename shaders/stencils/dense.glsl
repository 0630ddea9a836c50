// Reduces a rectangle cell by cell. The formula defines `Value`, `tap`, `combine` and its
// `IDENTITY`, `weigh` and `finish`. Weights are numbered row by row.

void compute() {
    Value totals[ROWS * VALUES];
    UNROLL for (int i = 0; i < ROWS * VALUES; i++) totals[i] = IDENTITY;
    FOR_DOWN(read, ROWS + HEIGHT - 1) {
        need_row(read - TOP);
        UNROLL for (int row = 0; row < ROWS; row++) {
            if (uint(read - row) >= uint(HEIGHT)) continue;
            FOR_ACROSS(dx, WIDTH) {
                UNROLL for (int i = 0; i < VALUES; i++) {
                    Value value = tap(read - TOP, i + (dx - LEFT) * CHANNELS);
                    Value term = weigh(value, (read - row) * WIDTH + dx);
                    totals[row * VALUES + i] = combine(totals[row * VALUES + i], term);
                }
            }
        }
    }
    UNROLL for (int i = 0; i < ROWS * VALUES; i++) {
        emit(i / VALUES, i % VALUES, finish(totals[i], i % VALUES));
    }
}
