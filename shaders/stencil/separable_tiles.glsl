// separable.glsl's reduction in a tile. The totals down go through shared memory in rounds of a few
// rows, since the more of it a workgroup takes, the fewer of them run at once.

// Sets each results[i] to the reduction of SIZE taps, which start at taps[i] and lie STEP apart.
#if ANY_ORDER
#define READ_TAP(i) taps[i]
#define REDUCE(results, COUNT, SIZE, STEP, FIRST) \
    { SLIDE(Value, results, COUNT, SIZE, STEP, READ_TAP, FOR_UNROLLED) }
#else
#define REDUCE(results, COUNT, SIZE, STEP, FIRST) \
    FOR_UNROLLED(i, COUNT) results[i] = IDENTITY; \
    FOR_UNROLLED(k, SIZE) FOR_UNROLLED(i, COUNT) { \
        results[i] = accumulate(results[i], taps[i + k * STEP], FIRST + k); \
    }
#endif

Value columns[TILE_ROWS * LOADED_LANES];

void reduce_column(int lane, int column) {
    Value taps[TILE_ROWS + HEIGHT - 1], totals[TILE_ROWS];
    FOR_UNROLLED(i, TILE_ROWS + HEIGHT - 1) taps[i] = tap(i - TOP, lane);
    REDUCE(totals, TILE_ROWS, HEIGHT, 1, 0)
    FOR_UNROLLED(i, TILE_ROWS) columns[i * LOADED_LANES + column] = totals[i];
}

void reduce_down() {
#if TALL_WINDOW && LOADED_BYTES == 1 && !ANY_ORDER && !PAIRED && !HAS_PROLOGUE
    // Four copies of the code would overflow the instruction cache. Registers cannot be indexed, so
    // each turn moves the bytes and the totals along by one.
    FOR_UNROLLED(i, TILE_ROWS * LOADED_LANES) columns[i] = IDENTITY;
    FOR_ROLLED(turn, LOADED_LANES) {
        FOR_UNROLLED(row, TILE_ROWS) FOR_UNROLLED(i, LOADED_LANES - 1) {
            columns[row * LOADED_LANES + i] = columns[row * LOADED_LANES + i + 1];
        }
        reduce_column(0, LOADED_LANES - 1);
        FOR_UNROLLED(row, HELD_ROWS) words[row] >>= 8;
    }
#else
    // Written out, since NVIDIA's compiler leaves a loop with so long a body rolled.
    reduce_column(0, 0);
    reduce_column(1, 1);
    reduce_column(2, 2);
    reduce_column(3, 3);
#endif
}

// The totals that one vector of results is made of.
const int WINDOW = LANES + (WIDTH - 1) * CHANNELS;

#define IS_PLAIN_BYTES (LOADED_BYTES == 1 && STORED_BYTES == 1 && SHORT_PIXELS && !SHIFTED_STORES)

#if IS_PLAIN_BYTES && defined(Quad)
// Every window starts at the same place among four totals, so these can move in one access.
// A row is kept quad by quad, with a gap, so that neither writes nor reads meet in a bank.
const int QUAD_PITCH = TILE_VECTORS + 2, ROW_PITCH = 4 * QUAD_PITCH;
shared Quad tile[ROUND_ROWS * ROW_PITCH];

void share_columns(int first_row) {
    int start = int(gl_LocalInvocationID.x & 3u) * QUAD_PITCH + int(gl_LocalInvocationID.x >> 2);
    FOR_UNROLLED(row, ROUND_ROWS) {
        int i = (first_row + row) * 4;
        Quad quad = Quad(columns[i], columns[i + 1], columns[i + 2], columns[i + 3]);
        tile[start + row * ROW_PITCH] = quad;
    }
}

void read_window(out Value taps[WINDOW], int row, int vector, int skew) {
    const int SKIP = LEAD_IN - LEFT * CHANNELS, QUADS = (SKIP + WINDOW + 3) / 4;
    Quad quads[QUADS];
    FOR_UNROLLED(i, QUADS) quads[i] = tile[row * ROW_PITCH + vector + i % 4 * QUAD_PITCH + i / 4];
    FOR_MANY(i, WINDOW) taps[i] = quads[(SKIP + i) / 4][(SKIP + i) % 4];
}
#else
// A row is kept lane by lane, with a gap, so that neither writes nor reads meet in a bank.
const int LANE_PITCH = TILE_VECTORS + 32 / LANES, ROW_PITCH = LANES * LANE_PITCH;
shared Value tile[ROUND_ROWS * ROW_PITCH + OVERLAP];

void share_columns(int first_row) {
    uint element = gl_LocalInvocationID.x * uint(LOADED_LANES);
    int start = int(element % uint(LANES)) * LANE_PITCH + int(element / uint(LANES));
    FOR_UNROLLED(i, ROUND_ROWS * LOADED_LANES) {
        int index = start + i / LOADED_LANES * ROW_PITCH + i % LOADED_LANES * LANE_PITCH;
        tile[index] = columns[first_row * LOADED_LANES + i];
    }
}

// The results start `skew` elements before the tile's `vector`.
void read_window(out Value taps[WINDOW], int row, int vector, int skew) {
    uint skip = uint(LEAD_IN - LEFT * CHANNELS - skew);
    int lane = int(skip % uint(LANES));
    int start = row * ROW_PITCH + lane * LANE_PITCH + vector + int(skip / uint(LANES));
    FOR_MANY(i, WINDOW) {
        int wrapped = mix(start, start + 1 - ROW_PITCH, lane >= LANES - i % LANES);
        taps[i] = tile[wrapped + i % LANES * LANE_PITCH + i / LANES];
    }
}
#endif

// Each total past an end of the row repeats the one a pixel further in.
void replicate_ends(inout Value taps[WINDOW]) {
#if REPLICATES_TOTALS
    const int SKEW = SHIFTED_STORES * (LANES - 1);
    const int BEFORE = min(LEFT * CHANNELS + SKEW, WINDOW - CHANNELS);
    const int AFTER = min(RIGHT * CHANNELS + SKEW, WINDOW - CHANNELS);
    int first = LEFT * CHANNELS - origin.x, end = first + p.extent.x * CHANNELS;
    if (first > 0) FOR_UNROLLED(k, BEFORE) {
        int i = BEFORE - 1 - k;
        taps[i] = i < first ? taps[i + CHANNELS] : taps[i];
    }
    if (end < WINDOW) FOR_UNROLLED(k, AFTER) {
        int i = WINDOW - AFTER + k;
        taps[i] = i >= end ? taps[i - CHANNELS] : taps[i];
    }
#endif
}

void reduce_across(int row, int vector, int skew) {
    Value taps[WINDOW], totals[LANES];
    read_window(taps, row, vector, skew);
    replicate_ends(taps);
    REDUCE(totals, LANES, WIDTH, CHANNELS, HEIGHT)
#ifdef AMEND
#define TOTAL_AT(row, i) totals[i]
    AMEND(TOTAL_AT)
#endif
    FOR_UNROLLED(i, 1 + PAIRED) results[i] = uvec4(0u);
#ifdef PAIRS_OVERFLOW
    Value uppers[LANES];
    FOR_MANY(i, WINDOW) taps[i] >>= 16;
    REDUCE(uppers, LANES, WIDTH, CHANNELS, HEIGHT)
    FOR_UNROLLED(i, LANES) emit(0, i, finish_pair(totals[i], uppers[i]));
#else
    FOR_UNROLLED(i, LANES) emit(0, i, finish(totals[i], i));
#endif
}

const int ROUNDS = TILE_ROWS / ROUND_ROWS, ROWS_AT_ONCE = THREADS / TILE_VECTORS;

void store_rows(int round, int turn, int vector, ivec3 corner) {
    int row = turn * ROWS_AT_ONCE + int(gl_LocalInvocationID.x / uint(TILE_VECTORS));
    origin = corner + ivec3(0, round * ROUND_ROWS + row, 0);
    int skew = SHIFTED_STORES != 0 ? int(block_address(0) & 15u) / STORED_BYTES : 0;
    origin.x -= skew;
    bool is_owned = vector < TILE_VECTORS - OVERLAP && corner.z < p.end.z;
    if (all(bvec3(is_owned, lessThan(origin.xy, p.end.xy)))) {
        reduce_across(row, vector, skew);
        store_results();
    }
}

// Rounds are written out where their code is short. One of bytes takes a single turn.
#if IS_PLAIN_BYTES && MAY_UNROLL_ROUNDS && TILE_ROWS == 4 * ROUND_ROWS && ROUND_ROWS == 4 \
    && !HAS_EPILOGUE && !defined(PAIRS_OVERFLOW)
void take_round(int round, int vector, ivec3 corner) {
    if (round > 0) SHARED_BARRIER();
    share_columns(round * ROUND_ROWS);
    SHARED_BARRIER();
    store_rows(round, 0, vector, corner);
}

void take_rounds(int vector, ivec3 corner) {
    take_round(0, vector, corner);
    take_round(1, vector, corner);
    take_round(2, vector, corner);
    take_round(3, vector, corner);
}
#else
void take_rounds(int vector, ivec3 corner) {
    FOR_ROLLED(round, ROUNDS) {
        if (round > 0) SHARED_BARRIER();
        FOR_UNROLLED(each, ROUNDS) if (each == round) share_columns(each * ROUND_ROWS);
        SHARED_BARRIER();
        FOR_ROLLED(turn, ROUND_ROWS / ROWS_AT_ONCE) store_rows(round, turn, vector, corner);
    }
}
#endif

void compute() {
#ifdef HOLDS_WEIGHTS
    load_weights();
#endif
    reduce_down();
#ifdef SIDE_TOTAL
    FOR_UNROLLED(i, LOADED_LANES) if (uint(origin.x + i) >= uint(p.extent.x * CHANNELS)) {
        Value total = SIDE_TOTAL(i);
        FOR_UNROLLED(row, TILE_ROWS) columns[row * LOADED_LANES + i] = total;
    }
#endif
    int vector = int(gl_LocalInvocationID.x % uint(TILE_VECTORS));
    take_rounds(vector, vector_origin(vector));
}
