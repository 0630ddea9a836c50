// Reduces a rectangle cell by cell. The formula defines `Value`, `tap`, `combine`, `weigh` and
// `finish`; weights are numbered row by row.

#if HEIGHT * WIDTH <= 25
#define UNROLL_ROWS UNROLL_TAPS
#else
#define UNROLL_ROWS
#endif

void compute() {
    UNROLL for (int row = 0; row < ROWS; row++) {
        Value totals[VALUES];
        UNROLL_ROWS for (int dy = 0; dy < HEIGHT; dy++) {
            UNROLL_TAPS for (int dx = 0; dx < WIDTH; dx++) {
                UNROLL for (int i = 0; i < VALUES; i++) {
                    Value value = tap(row + dy - TOP, i + (dx - LEFT) * CHANNELS);
                    Value term = weigh(value, dy * WIDTH + dx);
                    totals[i] = dy + dx == 0 ? term : combine(totals[i], term);
                }
            }
        }
        UNROLL for (int i = 0; i < VALUES; i++) emit(row, i, finish(totals[i], i));
    }
}
