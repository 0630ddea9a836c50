#version 310 es
// The pass along the rows. An invocation makes one pixel in each of ROWS rows, which share their
// weights. Neighbouring invocations make neighbouring pixels, so that they read the same cache
// lines, and the tile goes through shared memory to be stored in whole words.
#include "pass.glsl"

INPUT(0) Source { uint source[]; };
OUTPUT(1) Dest { uint dest[]; };

const int TILE_HEIGHT = GROUP_SIZE / TILE_WIDTH * ROWS;
// Of the four pixels of a turn.
const int TURN_WORDS = CHANNELS * BYTES_OF(SOURCE);
const int PIXEL_BYTES = CHANNELS * BYTES_OF(DEST);

// A word of shared memory holds one piece: a pixel if that fits, and otherwise an element.
const int PIECE_BYTES = PIXEL_BYTES <= 4 ? PIXEL_BYTES : BYTES_OF(DEST);
const int PIXEL_PIECES = PIXEL_BYTES / PIECE_BYTES, ROW_PIECES = TILE_WIDTH * PIXEL_PIECES;
shared uint pieces[TILE_HEIGHT * ROW_PIECES];

// The word of the source with which each row's turn starts: the last one of the turn before.
uint carried[ROWS];

// Loads the four pixels of a turn, which may start at any byte. Only a window that OVERHANGS can
// leave its row, but the word after one may be outside the binding.
void load_turn(int row, uint start, int turn, out uint words[TURN_WORDS]) {
    const int AHEAD = int(BYTES_OF(SOURCE) < 4);
    FOR_UNROLLED(n, TURN_WORDS) {
        uint index = (start >> 2) + uint(turn * TURN_WORDS + n + AHEAD);
        if (OVERHANGS != 0 || n + AHEAD == TURN_WORDS) index = min(index, 4u * p.last_vector + 3u);
        uint word = source[index];
        words[n] = AHEAD == 1 ? spliced(carried[row], word, start % 4u * 8u) : word;
        carried[row] = word;
    }
}

uvec4 quad_of(uint words[TURN_WORDS], int quad) {
    ivec4 n = min(quad * BYTES_OF(SOURCE) + ivec4(0, 1, 2, 3), TURN_WORDS - 1);
    return elements_of(uvec4(words[n.x], words[n.y], words[n.z], words[n.w]), 0);
}

// For each channel, the weighted sum of a turn's pixels.
Sums turn_sums(uint words[TURN_WORDS], uvec4 weights) {
    uvec4 a = quad_of(words, 0), b = quad_of(words, 1), c = quad_of(words, 2);
#if CHANNELS == 1
    uvec4 first = a.xxxx, second = a.yyyy, third = a.zzzz, fourth = a.wwww;
#elif CHANNELS == 2
    uvec4 first = a.xyyy, second = a.zwww, third = b.xyyy, fourth = b.zwww;
#elif CHANNELS == 3
    uvec4 first = a.xyzz, second = uvec4(a.w, b.xyy), third = uvec4(b.zw, c.xx), fourth = c.yzww;
#else
    uvec4 first = a, second = b, third = c, fourth = quad_of(words, 3);
#endif
    return weighted(first, weights.x) + weighted(second, weights.y)
        + weighted(third, weights.z) + weighted(fourth, weights.w);
}

void keep(int pixel, uvec4 results) {
    uvec4 words = uvec4(0);
    FOR_UNROLLED(channel, CHANNELS) {
        if (PIXEL_PIECES == 1) set_lane(DEST, words, channel, results[channel]);
        else pieces[pixel * PIXEL_PIECES + channel] = results[channel];
    }
    if (PIXEL_PIECES == 1) pieces[pixel] = words.x;
}

// The four bytes from `byte` on, in a row of the tile. Those outside the row are arbitrary.
uint kept_word(int row, int byte) {
#if BYTES_OF(DEST) == 4
    return pieces[row * ROW_PIECES + (byte >> 2)];
#else
    // A word may start before its row, and negative numbers must not be divided.
    int piece = int(uint(byte + 3 * PIECE_BYTES) / uint(PIECE_BYTES)) - 3;
    int skip = byte - piece * PIECE_BYTES;
    uint word = 0u;
    FOR_UNROLLED(i, (PIECE_BYTES + 2) / PIECE_BYTES + 1) {
        uint bits = pieces[row * ROW_PIECES + clamp(piece + i, 0, ROW_PIECES - 1)];
        int shift = 8 * (i * PIECE_BYTES - skip);
        word |= i == 0 ? bits >> -shift : shift < 32 ? bits << shift : 0u;
    }
    return word;
#endif
}

// An invocation takes the same word of each of its rows. If they are ALIGNED to words, what depends
// on the word's place is then computed once.
void store(Tile tile, ivec2 corner, ivec2 offset) {
    int row_bytes = min(p.size.x - corner.x, TILE_WIDTH) * PIXEL_BYTES;
    int most_bytes = row_bytes + (ALIGNED != 0 ? 0 : 3);
    for (int column = offset.x; 4 * column < most_bytes; column += TILE_WIDTH) {
        FOR_UNROLLED(row, ROWS) {
            int y = corner.y + offset.y + row;
            uint start = tile.dest + uint(y * p.dest_steps.z + corner.x * PIXEL_BYTES);
            int byte = 4 * column - (ALIGNED != 0 ? 0 : int(start & 3u));
            uint mask = byte_mask(-byte, row_bytes - byte).x;
            uint word = kept_word(offset.y + row, byte);
            if (y < p.size.y) {
                STORE_WORD(dest[(start >> 2) + uint(column)], word, mask)
            }
        }
    }
}

void main() {
    Tile tile = tile_of_group();
    ivec2 corner = tile.place * ivec2(TILE_WIDTH, TILE_HEIGHT);
    uint lane = gl_LocalInvocationID.x;
    ivec2 offset = ivec2(lane % uint(TILE_WIDTH), lane / uint(TILE_WIDTH) * uint(ROWS));
    // Past the result's edges, the last pixel and the last row are made again.
    int pixel = min(corner.x + offset.x, p.size.x - 1);
    uint first = tile.source + table[pixel].x * uint(TURN_WORDS);
    uint starts[ROWS];
    Sums sums[ROWS];
    FOR_UNROLLED(row, ROWS) {
        starts[row] = first + uint(min(corner.y + offset.y + row, p.size.y - 1) * p.source_steps.z);
        carried[row] = source[starts[row] >> 2];
        sums[row] = NO_SUMS;
    }
    for (int turn = 0; turn < int(p.counts.w); turn++) {
        uvec4 weights = table[(turn + 1) * p.size.x + pixel];
        FOR_UNROLLED(row, ROWS) {
            uint words[TURN_WORDS];
            load_turn(row, starts[row], turn, words);
            sums[row] += turn_sums(words, weights);
        }
    }
    FOR_UNROLLED(row, ROWS) keep((offset.y + row) * TILE_WIDTH + offset.x, results_of(sums[row]));
    SHARED_BARRIER();
    store(tile, corner, offset);
}
