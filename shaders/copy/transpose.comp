#version 310 es
// Transposes tiles of ITEM-byte elements through shared memory, reading and writing vectors.
//
// A row is the source's inner axes, flattened, and a column is the destination's. A tile takes
// ROW_VECTORS vectors of each row, and COLUMN_WORDS words of each column. Where columns start at
// odd addresses, a tile also stages the HALO bytes before its own, so that it can write aligned
// vectors, or sectors, that no other tile touches. All these sizes are the source's: elements are
// put through a fused expression as they leave the tile.
//
// The table holds MATRIX_RANK axes that locate a matrix, ROW_RANK that locate a row in the source,
// and COLUMN_RANK that locate a column in the destination. A gather looks its rows up, and adds
// MATRIX_RANK axes that locate a matrix's indices, and those of selection.glsl.
#include "common.glsl"

layout(local_size_x = GROUP_SIZE) in;

INPUT(0) Table { uvec4 table[]; };
INPUT(1) Source { uvec4 data[]; } source;
OUTPUT(2) Dest { uvec4 data[]; } dest;

PARAMETERS {
    uint first_group;
    uint groups_per_matrix;
    uvec2 by_groups_per_matrix;
    uvec2 by_band_height;
    uvec2 by_groups_across;
    uvec2 starts;
    uint band_height;
    uint groups_across;
    uint row_bytes;
    uint column_bytes;
    uint index_start;
    uint fill;
} p;

#include "axes.glsl"
#include "bytes.glsl"
#include "elements.glsl"

const int ROW_AXES = MATRIX_RANK;
const int COLUMN_AXES = ROW_AXES + ROW_RANK;
const int INDEX_AXES = COLUMN_AXES + COLUMN_RANK;
const int SELECTED_AXES = INDEX_AXES + MATRIX_RANK;
#include "selection.glsl"

// A block is PER_WORD rows of one vector, and gives each of its columns ITEM_WORDS words.
const int PER_WORD = ITEM < 4 ? 4 / ITEM : 1;
const int ITEM_WORDS = ITEM > 4 ? ITEM / 4 : 1;
const int COLUMNS = ROW_VECTORS * 16 / ITEM;
const int COLUMN_VECTORS = (COLUMN_WORDS * 4 - HALO) / SOURCE_BYTES;
const int BLOCKS = ROW_VECTORS * COLUMN_WORDS / ITEM_WORDS;
const int LOADS = (BLOCKS + GROUP_SIZE - 1) / GROUP_SIZE;
const int STORES = (COLUMNS * COLUMN_VECTORS + GROUP_SIZE - 1) / GROUP_SIZE;

// The odd pitch and the skew avoid bank conflicts in both the writes and the reads.
#define COLUMN_START(column) ((column) * (COLUMN_WORDS + 1) + ((column) >> 5) * (32 / ROW_VECTORS))
// `staged` reads a whole vector, even where less of one is needed.
shared uint tile[COLUMN_START(COLUMNS) + (SOURCE_BYTES < 16 ? 4 : 0)];

// Swaps the upper of each pair of `bits`-wide fields in `a` with the lower in `b`.
void exchange(inout uvec4 a, inout uvec4 b, uint bits, uint lower) {
    uvec4 first = (a & lower) | ((b << bits) & ~lower);
    b = ((a >> bits) & lower) | (b & ~lower);
    a = first;
}

// From words that each hold part of a row, to words that each hold part of a column.
void transpose_words(inout uvec4 rows[PER_WORD]) {
#if ITEM == 1
    exchange(rows[0], rows[1], 8u, 0x00FF00FFu);
    exchange(rows[2], rows[3], 8u, 0x00FF00FFu);
    exchange(rows[0], rows[2], 16u, 0xFFFFu);
    exchange(rows[1], rows[3], 16u, 0xFFFFu);
#elif ITEM == 2
    exchange(rows[0], rows[1], 16u, 0xFFFFu);
#endif
}

// Places outside the matrix read as the nearest inside. They are never stored.
// `matrix` is where it starts in the source and in the indices.
uvec4 load(uvec2 matrix, int row, uint along) {
    uint nearest = uint(clamp(row, 0, int(p.column_bytes / uint(ITEM) - 1u)));
    along = min(along, (p.row_bytes - 1u) & ~15u);
    uvec2 offsets = matrix + locate(ROW_AXES, ROW_RANK, nearest);
    bool missing = look_up(offsets.y, offsets.x);
    uint offset = missing ? 0u : offsets.x + along;
#if ROWS_ALIGNED
    uvec4 value = source.data[offset >> 4];
#else
    uvec4 value = LOAD_BYTES(source.data, offset & ~uint(ITEM - 1), 0, min(p.row_bytes - along, 16u));
#endif
    return missing ? uvec4(p.fill) : value;
}

// Invocations that are left over repeat the last block.
ivec2 own_block(int turn) {
    uint number = uint(turn * GROUP_SIZE) + gl_LocalInvocationID.x;
    if (BLOCKS % GROUP_SIZE != 0) number = min(number, uint(BLOCKS - 1));
    return ivec2(number % uint(ROW_VECTORS), number / uint(ROW_VECTORS));
}

void load_block(uvec2 matrix, uvec2 corner, int turn, out uvec4 block[PER_WORD]) {
    int row = int(corner.y / uint(ITEM)) - HALO / ITEM + own_block(turn).y * PER_WORD;
    UNROLL for (int k = 0; k < PER_WORD; ++k) {
        block[k] = load(matrix, row + k, corner.x + uint(own_block(turn).x) * 16u);
    }
}

void stage_block(int turn, uvec4 block[PER_WORD]) {
    transpose_words(block);
    int start = COLUMN_START(own_block(turn).x * (16 / ITEM)) + own_block(turn).y * ITEM_WORDS;
    UNROLL for (int word = 0; word < 4 * PER_WORD; ++word) {
        int place = start + COLUMN_START(word / ITEM_WORDS) + word % ITEM_WORDS;
        tile[place] = block[word % PER_WORD][word / PER_WORD];
    }
}

uvec4 staged(int column, uint byte) {
    int word = COLUMN_START(column) + int(byte >> 2);
    uvec4 words = uvec4(tile[word], tile[word + 1], tile[word + 2], tile[word + 3]);
    if (HALO == 0 || ITEM >= 4) return words;
    return shifted(words, uvec4(tile[word + 4]), byte & 3u);
}

// Stores the vector of a column that is about `along` bytes down it, and `vector` into the tile.
void store(uint column_start, uint along, int column, uint vector) {
    uint lead = HALO == 0 ? 0u : column_start & IN_DEST(uint(HALO - ITEM));
    int from = int(lead - along), to = int(IN_DEST(p.column_bytes)) + from;
    uint byte = uint(HALO) - IN_SOURCE(lead) + vector * uint(SOURCE_BYTES);
    uvec4 sources[SOURCE_VECTORS];
    UNROLL for (int n = 0; n < SOURCE_VECTORS; ++n) sources[n] = staged(column, byte + uint(16 * n));
    uvec4 value = computed_vector(sources);
    uint place = (column_start + along - lead) >> 4;
#if HALO == 0 && COLUMNS_ALIGNED
    if (to > 0) dest.data[place] = value;
#elif ITEM / SOURCE_ITEM * DEST_ITEM >= 4
    STORE_WHOLE_WORDS(dest.data[place], value, from, to)
#else
    STORE_BYTES(dest.data[place], value, from, to)
#endif
}

void store_tile(uint matrix, uvec2 corner) {
    uint first_column = corner.x / uint(ITEM);
    UNROLL for (int turn = 0; turn < STORES; ++turn) {
        uint number = uint(turn * GROUP_SIZE) + gl_LocalInvocationID.x;
        uint column = number / uint(COLUMN_VECTORS), vector = number % uint(COLUMN_VECTORS);
        uint start = matrix + locate(COLUMN_AXES, COLUMN_RANK, first_column + column).x;
        if (column < min(uint(COLUMNS), p.row_bytes / uint(ITEM) - first_column)) {
            store(start, IN_DEST(corner.y) + vector * 16u, int(column), vector);
        }
    }
}

void main() {
    uint matrix = divide(GROUP_INDEX, p.by_groups_per_matrix);
    uvec2 starts = p.starts + locate(0, MATRIX_RANK, matrix);
    uvec2 origin = uvec2(starts.x, DEPTH > 0 ? locate(INDEX_AXES, MATRIX_RANK, matrix).x : 0u);
    uint group = GROUP_INDEX - matrix * p.groups_per_matrix;
    // Groups go down a band and then across it, so that neighbours either way meet in the L2 cache.
    uint stack = divide(group, p.by_band_height), band = divide(stack, p.by_groups_across);
    uint across = stack - band * p.groups_across, down = group + (band - stack) * p.band_height;
    // In bytes along a row, and down a column.
    uvec2 corner = uvec2(across, down) * uvec2(16 * ROW_VECTORS, SOURCE_BYTES * COLUMN_VECTORS);

    uvec4 blocks[LOADS][PER_WORD];
    UNROLL for (int turn = 0; turn < LOADS; ++turn) load_block(origin, corner, turn, blocks[turn]);
    UNROLL for (int turn = 0; turn < LOADS; ++turn) stage_block(turn, blocks[turn]);
    SHARED_BARRIER();
    store_tile(starts.y, corner);
    report_misses();
}
