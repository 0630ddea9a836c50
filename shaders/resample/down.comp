#version 310 es
// The pass down the columns. An invocation makes one aligned vector of a row of the result, and the
// rows of a tile find most of each other's taps in the cache. If ALIGNED, every row of the source
// and of the result starts at a whole vector.
#include "pass.glsl"

INPUT(0) Source { uvec4 source[]; };
OUTPUT(1) Dest { uvec4 dest[]; };

// The fours of elements in a vector of the result, and in one of the source.
const int QUADS = 4 / BYTES_OF(DEST), SOURCE_QUADS = 4 / BYTES_OF(SOURCE);

// What lies outside the binding has no weight, or belongs to elements that are not stored.
uvec4 vector_at(uint byte) {
    uvec4 low = source[min(byte >> 4, p.last_vector)];
    if (ALIGNED != 0) return low;
    return shifted(low, source[min((byte + 15u) >> 4, p.last_vector)], byte & 15u);
}

Sums sums[4];

// It has no loop over the quads, whose turns would count towards llvmpipe's limit.
void add_row(uint start, uint weight) {
    uvec4 words;
#define ADD_QUAD(quad) if (quad < QUADS) { \
        if (quad % SOURCE_QUADS == 0) words = vector_at(start + uint(16 * quad / SOURCE_QUADS)); \
        sums[quad] += weighted(elements_of(words, quad % SOURCE_QUADS), weight); \
    }
    ADD_QUAD(0) ADD_QUAD(1) ADD_QUAD(2) ADD_QUAD(3)
}

void main() {
    Tile tile = tile_of_group();
    int lane = int(gl_LocalInvocationID.x), bits = p.tile_size;
    int row = tile.place.y * (GROUP_SIZE >> bits) + (lane >> bits);
    int column = (tile.place.x << bits) + (lane & ((1 << bits) - 1));
    uint row_start = tile.dest + uint(row * p.dest_steps.z);
    // The bytes of the vector that lie in the row.
    int from = int(row_start & 15u) - 16 * column, to = from + p.size.x * BYTES_OF(DEST);
    if (row >= p.size.y || to <= 0) return;

    uint pitch = uint(p.source_steps.z);
    int element = -from >> findLSB(BYTES_OF(DEST));
    uint start = tile.source + table[row].x * pitch + uint(element * BYTES_OF(SOURCE));
    FOR_UNROLLED(quad, QUADS) sums[quad] = NO_SUMS;
    for (int turn = 0; turn < int(p.counts.w); turn++) {
        uvec4 weights = table[(turn + 1) * p.size.y + row];
        FOR_UNROLLED(tap, 4) add_row(start + uint(4 * turn + tap) * pitch, weights[tap]);
    }

    uvec4 words = uvec4(0);
    FOR_UNROLLED(quad, QUADS) {
        uvec4 results = results_of(sums[quad]);
        FOR_UNROLLED(i, 4) set_lane(DEST, words, 4 * quad + i, results[i]);
    }
    uint vector = (row_start >> 4) + uint(column);
    STORE_BYTES(dest[vector], words, from, to)
}
