// Writes a block's results as aligned vectors, wherever its rows start.

OUTPUT(1) Dest { uvec4 dest[]; };

uint block_address(int row) {
    return row_address(p.dest, origin.y + row, origin.z) + uint(origin.x) * uint(STORED_BYTES);
}

#if SHIFTED_STORES
// The bytes from the start of a block's row to the aligned vector that starts in it.
uint skipped_bytes(int row) {
    return (0u - (SKEWED != 0 ? uint(row * PITCH * STORED_BYTES) : block_address(row))) & 15u;
}

// Writes what the window holds of that vector.
void store_part(int row) {
    uint index = (block_address(row) + skipped_bytes(row)) >> 4;
    int element = origin.x + int(skipped_bytes(row)) / STORED_BYTES;
    uvec4 vector = results[row];
    int from = max(p.first.x - element, 0) * STORED_BYTES;
    int to = min(p.end.x - element, LANES) * STORED_BYTES;
#if SOME_CHANNELS
    uvec4 mask = uvec4(0u);
    for (int lane = 0; lane < LANES; lane++) {
        bool is_owned = is_in_channel_window(element + lane - origin.x);
        if (is_owned) set_lane(STORED, mask, lane, mask_of(STORED));
    }
    mask &= byte_mask(from, to);
    STORE_WORDS(dest[index], vector, mask)
#else
    STORE_BYTES(dest[index], vector, from, to)
#endif
}
#endif

#if SHIFTED_STORES && !IN_TILES
// With its two halves in turn, one barrier a row is enough.
shared uvec4 exchanged[2 * THREADS];
int turn = 0;

// An aligned vector takes the end of one invocation's results and the start of the next one's.
void align_row(int row) {
    if (SKEWED == 0 || row * PITCH % LANES != 0) {
        exchanged[turn + THREAD] = results[row];
        SHARED_BARRIER();
        uvec4 next = exchanged[turn + (THREAD + 1) % THREADS];
        results[row] = shifted(results[row], next, skipped_bytes(row));
        turn = THREADS - turn;
    }
}

// Written out, for up to 8 rows. NVIDIA's compiler may ignore UNROLL on these loops, and then keeps
// the results in memory, at half the speed.
#define IF_ROW(row, count, action) if (row < ROWS && row < (count)) action(row % ROWS);
#define EACH_ROW(count, action) \
    IF_ROW(0, count, action) IF_ROW(1, count, action) IF_ROW(2, count, action) \
    IF_ROW(3, count, action) IF_ROW(4, count, action) IF_ROW(5, count, action) \
    IF_ROW(6, count, action) IF_ROW(7, count, action)
#endif

#if !IN_TILES
void store_block(bool stores) {
#if SHIFTED_STORES
    EACH_ROW(ROWS, align_row)
    bool is_inner = SOME_CHANNELS == 0 && origin.x >= p.first.x && origin.x + 2 * LANES <= p.end.x;
    if (stores && !is_inner) {
        EACH_ROW(p.end.y - origin.y, store_part)
    }
    stores = stores && is_inner;
#endif
    FOR_UNROLLED(row, ROWS) {
        uint index = (block_address(row) + 15u) >> 4;
        if (stores && origin.y + row < p.end.y) dest[index] = results[row];
    }
}
#endif
