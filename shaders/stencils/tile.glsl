// A workgroup's part of the source in shared memory, with its halo. Rows are aligned and borders
// are filled in here, so that nothing after `load_tile` knows of either.

// In vectors, except the last two.
const int LEFT_HALO = (LEFT_MARGIN * SOURCE_BYTES + 15) / 16;
const int RIGHT_HALO = (RIGHT_MARGIN * SOURCE_BYTES + 15) / 16;
const int PITCH = LEFT_HALO + COLUMNS * RUN * SOURCE_BYTES / 16 + RIGHT_HALO;
const int TILE_ROWS = TOP + OUTPUT_ROWS + BOTTOM;
const int PER_WORD = 4 / SOURCE_BYTES;

// Results that must be shifted pass through the same memory.
const int TILE_VECTORS = max(TILE_ROWS * PITCH, SHIFTED_STORES * OUTPUT_ROWS * COLUMNS);
#if VECTOR_TILE
shared uvec4 tile[TILE_VECTORS];
#else
shared uint tile[4 * TILE_VECTORS];
#endif
shared int source_rows[TILE_ROWS];

#if VECTOR_TILE
uvec4 tile_vector(int index) { return tile[index]; }
void set_tile_vector(int index, uvec4 vector) { tile[index] = vector; }
#define TILE_WORD(i) tile[(i) >> 2][(i) & 3]
#else
#define TILE_WORD(i) tile[i]
uvec4 tile_vector(int index) {
    return uvec4(tile[4 * index], tile[4 * index + 1], tile[4 * index + 2], tile[4 * index + 3]);
}

void set_tile_vector(int index, uvec4 vector) {
    UNROLL for (int word = 0; word < 4; word++) tile[4 * index + word] = vector[word];
}
#endif

void find_rows(ivec3 corner) {
    for (int row = THREAD; row < TILE_ROWS; row += THREADS) {
        source_rows[row] = source_position(min(corner.y + row, p.end.y - 1 + BOTTOM), p.extent.y);
    }
}

// Has no branch, so that all of an invocation's loads are in flight at once.
void load_rows(ivec3 corner) {
    uint start = row_address(p.source, 0, corner.z) + uint(corner.x) * uint(SOURCE_BYTES);
    UNROLL for (int first = 0; first < TILE_ROWS * PITCH; first += THREADS) {
        uint index = uint(first + THREAD);
        if (first + THREADS > TILE_ROWS * PITCH) index = min(index, uint(TILE_ROWS * PITCH - 1));
        uint row = index / uint(PITCH);
        uint address = start + uint(source_rows[row]) * p.source.x + 16u * (index - row * uint(PITCH));
        uvec4 vector = source_vector(address);
#if SHIFTED_LOADS
        vector = shifted(vector, source_vector(address + 16u), address & 15u);
#endif
        set_tile_vector(int(index), vector);
    }
}

void fill_constant_rows() {
    for (int index = THREAD; index < TILE_ROWS * PITCH; index += THREADS) {
        if (source_rows[index / PITCH] == NOWHERE) set_tile_vector(index, p.fill);
    }
}

// Rebuilds, in every row, the words that hold the border past either end.
void fill_columns(ivec3 corner) {
    const int WORDS = (max(1, max(LEFT, RIGHT) * CHANNELS) + 2 * PER_WORD - 2) / PER_WORD;
    ivec2 ends = (ivec2(0, p.extent.x * CHANNELS) - corner.x) >> findLSB(PER_WORD);
    for (int index = THREAD; index < TILE_ROWS * 2 * WORDS; index += THREADS) {
        int side = index / (TILE_ROWS * WORDS), row = index / WORDS - side * TILE_ROWS;
        int word = (side == 0 ? ends.x - WORDS : ends.y) + index % WORDS;
        if (uint(word) >= uint(4 * PITCH)) continue;
        uint bits = 0u;
        UNROLL for (int lane = 0; lane < PER_WORD; lane++) {
            int element = corner.x + word * PER_WORD + lane, channel = floor_mod(element, CHANNELS);
            int x = source_position((element - channel) / CHANNELS, p.extent.x);
            bits |= fetch(corner.z, source_rows[row], x, channel) << (lane * BITS_OF(SOURCE));
        }
        TILE_WORD(4 * PITCH * row + word) = bits;
    }
}

// `first` is the element, row and plane of the tile's first result.
void load_tile(ivec3 first) {
    ivec3 corner = first - ivec3(LEFT_HALO * 4 * PER_WORD, TOP, 0);
    find_rows(corner);
    barrier();
    load_rows(corner);
    barrier();

    bool at_side = corner.x < 0 || corner.x + PITCH * 4 * PER_WORD > p.extent.x * CHANNELS;
    bool has_constant_rows =
        p.border == CONSTANT && (corner.y < 0 || corner.y + TILE_ROWS > p.extent.y);
    if (at_side || has_constant_rows) {
        if (has_constant_rows) fill_constant_rows();
        if (at_side && LEFT + RIGHT > 0) fill_columns(corner);
        barrier();
    }
}
