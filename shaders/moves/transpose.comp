#version 310 es
// Transposes tiles of ITEM-byte elements through shared memory, 16 bytes an access on both sides.
//
// A row is the source's inner axes, flattened, and a column is the target's. A tile takes
// ROW_VECTORS vectors of each row, and COLUMN_WORDS words of each column. Where columns start at
// odd addresses, a tile also stages the HALO bytes before its own, so that it can write aligned
// blocks that no other tile touches.
//
// The table holds 3 axes that place a tile in its matrix, MATRIX_RANK that locate a matrix,
// ROW_RANK that locate a row in the source, and COLUMN_RANK that locate a column in the target.
#include "common.glsl"

layout(local_size_x = GROUP_SIZE) in;

INPUT(0) Table { uvec4 data[]; } table;
INPUT(1) Source { uvec4 data[]; } source;
OUTPUT(2) Target { uvec4 data[]; } target;

PARAMETERS {
    uint first_group;
    uint tiles_per_matrix;
    uvec2 by_tiles_per_matrix;
    uvec2 starts;
    uint row_bytes;
    uint column_bytes;
} p;

#include "axes.glsl"
#include "bytes.glsl"

const int MATRIX_AXES = 3;
const int ROW_AXES = MATRIX_AXES + MATRIX_RANK;
const int COLUMN_AXES = ROW_AXES + ROW_RANK;

const int PER_WORD = 4 / ITEM;
const int COLUMNS = ROW_VECTORS * 16 / ITEM;
const int COLUMN_VECTORS = (COLUMN_WORDS * 4 - HALO) / 16;
const int LOADS = ROW_VECTORS * COLUMN_WORDS / GROUP_SIZE;
const int STORES = (COLUMNS * COLUMN_VECTORS + GROUP_SIZE - 1) / GROUP_SIZE;

// The odd pitch and the skew spread both the writes and the reads over the banks.
#define COLUMN_START(column) ((column) * (COLUMN_WORDS + 1) + ((column) >> 5) * (32 / ROW_VECTORS))
shared uint tile[COLUMN_START(COLUMNS)];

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
uvec4 load(uint matrix, int row, uint along) {
    uint nearest = uint(clamp(row, 0, int(p.column_bytes / uint(ITEM) - 1u)));
    along = min(along, (p.row_bytes - 1u) & ~15u);
    uint offset = matrix + locate(ROW_AXES, ROW_RANK, nearest).x + along;
#if ROWS_ALIGNED
    return source.data[offset >> 4];
#else
    return LOAD_BYTES(source.data, offset, 0, min(p.row_bytes - along, 16u));
#endif
}

void stage(uint matrix, uvec2 corner) {
    int vector = int(gl_LocalInvocationID.x) % ROW_VECTORS;
    int first_word = int(gl_LocalInvocationID.x) / ROW_VECTORS;
    int first_row = int(corner.y / uint(ITEM)) - HALO / ITEM;
    uvec4 blocks[LOADS][PER_WORD];
    UNROLL for (int turn = 0; turn < LOADS; ++turn) {
        int row = first_row + (first_word + turn * GROUP_SIZE / ROW_VECTORS) * PER_WORD;
        UNROLL for (int k = 0; k < PER_WORD; ++k) {
            blocks[turn][k] = load(matrix, row + k, corner.x + uint(vector) * 16u);
        }
    }
    int start = COLUMN_START(vector * 4 * PER_WORD) + first_word;
    UNROLL for (int turn = 0; turn < LOADS; ++turn) {
        transpose_words(blocks[turn]);
        UNROLL for (int column = 0; column < 4 * PER_WORD; ++column) {
            uint word = blocks[turn][column % PER_WORD][column / PER_WORD];
            tile[start + COLUMN_START(column) + turn * GROUP_SIZE / ROW_VECTORS] = word;
        }
    }
}

uvec4 staged(int column, uint byte) {
    int word = COLUMN_START(column) + int(byte >> 2);
    uvec4 words = uvec4(tile[word], tile[word + 1], tile[word + 2], tile[word + 3]);
    if (HALO == 0 || ITEM == 4) return words;
    return shifted(words, uvec4(tile[word + 4]), byte & 3u);
}

void store(uint matrix, uvec2 corner, int column, uint vector) {
    uint offset = matrix + locate(COLUMN_AXES, COLUMN_RANK, corner.x / uint(ITEM) + uint(column)).x;
    uint lead = HALO == 0 ? 0u : offset & uint(HALO - 1);
    int along = int(corner.y + vector * 16u - lead);
    int rest = int(p.column_bytes) - along;
    uvec4 value = staged(column, uint(HALO) - lead + vector * 16u);
    if (rest > 0) {
        STORE_BYTES(target.data[(offset + uint(along)) >> 4], value, HALO == 0 ? 0 : -along,
                    HALO == 0 ? 16 : rest)
    }
}

void main() {
    uint matrix = divide(GROUP_INDEX, p.by_tiles_per_matrix);
    uvec2 starts = p.starts + locate(MATRIX_AXES, MATRIX_RANK, matrix);
    // In bytes along a row, and along a column.
    uvec2 corner = locate(0, MATRIX_AXES, GROUP_INDEX - matrix * p.tiles_per_matrix);

    stage(starts.x, corner);
    barrier();
    int columns = min(COLUMNS, int(p.row_bytes - corner.x) / ITEM);
    UNROLL for (int turn = 0; turn < STORES; ++turn) {
        uint number = uint(turn * GROUP_SIZE) + gl_LocalInvocationID.x;
        int column = int(number / uint(COLUMN_VECTORS));
        if (column < columns) store(starts.y, corner, column, number % uint(COLUMN_VECTORS));
    }
}
