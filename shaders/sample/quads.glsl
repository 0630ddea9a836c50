// Linear interpolation of 8-bit pixels at any positions. A pixel's taps are read as a quad: a pair
// of neighbours and the pair below them, all inside the image. A border only changes their weights.
#include "bytes.glsl"
#include "loops.glsl"

#ifdef FOOTPRINT
INPUT(0) Source { uvec4 source[]; };
#define SOURCE_WORD(index) source[(index) / 4u][(index) % 4u]
#else
INPUT(0) Source { uint source[]; };
#define SOURCE_WORD(index) source[index]
#endif

struct Quad {
    ivec2 first;
    // The weights of its first column and row, of its second, and of the border's constant.
    uvec2 near, far;
    uint rest;
};

// Along each axis, a border that does not wrap sends two neighbours to one pixel or to neighbours.
Quad bordered(Quad quad) {
    ivec2 a = quad.first, b = a + 1;
    if (BORDER == CONSTANT) {
        quad.near = mix(uvec2(0), quad.near, lessThan(uvec2(a), uvec2(p.source_size)));
        quad.far = mix(uvec2(0), quad.far, lessThan(uvec2(b), uvec2(p.source_size)));
    } else {
        a = source_of(a);
        b = source_of(b);
    }
    ivec2 first = max(min(min(a, b), p.source_size - 2), 0);
    uvec2 total = quad.near + quad.far;
    uvec2 far = quad.near * uvec2(a - first) + quad.far * uvec2(b - first);
    return Quad(first, total - far, far, ONE * ONE - total.x * total.y);
}

// Those of the run that starts at `corner`.
void find_quads(ivec2 corner, out Quad quads[RUN]) {
    uvec2 furthest = uvec2(0);
    FOR_UNROLLED(x, RUN) {
        Window window = window_of(corner, ivec2(x, 0));
        quads[x] = Quad(window.first, ONE - window.phase, window.phase, 0u);
        furthest = max(furthest, uvec2(window.first));
    }
    if (any(greaterThanEqual(furthest, uvec2(p.source_size - 1)))) {
        FOR_UNROLLED(x, RUN) quads[x] = bordered(quads[x]);
    }
}

// A pair always touches so many words, and the next too if it starts late in the first.
const uint PAIR_WORDS = uint(LANES + 1) / 2u;
const bool MAY_START_LATE = LANES < 4 || SPLICED == 1;

bool starts_late(uint byte) {
    return MAY_START_LATE && byte % 4u + uint(2 * LANES) > 4u * PAIR_WORDS;
}

// From those words, and the byte at which the pair starts.
uvec2 pair_from(uvec3 words, uint byte) {
    if (!MAY_START_LATE) return words.xy;
    uint shift = byte % 4u * 8u;
    return uvec2(spliced(words.x, words.y, shift), spliced(words.y, words.z, shift));
}

uvec2 load_pair(uint word, uint byte) {
    uint first = word + byte / 4u;
    uvec3 words = uvec3(SOURCE_WORD(first), 0, 0);
    if (PAIR_WORDS > 1u) words.y = SOURCE_WORD(first + 1u);
    if (starts_late(byte)) words[PAIR_WORDS] = SOURCE_WORD(first + PAIR_WORDS);
    return pair_from(words, byte);
}

// Both pairs of a quad. Where strides are whole words, all rows and planes share their shifts.
uvec4 load_pairs(uint plane, ivec2 first) {
    uint byte = uint(first.y * SOURCE.row + first.x * LANES), pitch = uint(SOURCE.row);
    if (WORD_ROWS == 0) {
        return uvec4(load_pair(0u, plane + byte), load_pair(0u, plane + byte + pitch));
    }
    if (SHIFTED_ROWS == 1) byte += plane % 4u;
    return uvec4(load_pair(plane / 4u, byte), load_pair(plane / 4u + pitch / 4u, byte));
}

uint blend(Tile tile, Quad quad, uvec4 pairs, int stored) {
    uvec4 taps;
    FOR_UNROLLED(i, 4) {
        int byte = i / 2 * 8 + i % 2 * LANES + stored;
        taps[i] = term_of(byte_of(pairs[byte / 4], byte % 4)).x;
    }
    uvec2 sums, down = uvec2(quad.near.y, quad.far.y);
    // Several lanes share the products of the weights.
    if (LANES == 1) sums = (taps.xz * quad.near.x + taps.yw * quad.far.x) * down;
    else sums = taps.xz * (down * quad.near.x) + taps.yw * (down * quad.far.x);
#ifdef CONSTANT_BINDING
    sums.x += term_of(lane_of(DTYPE, tile.constant, stored)).x * quad.rest;
#endif
    return result_of(Sum(sums.x + sums.y, 0), uvec2(ONE));
}

// Makes pixel `x` of a run.
void set_pixel(inout uvec4 words, int x, Tile tile, Quad quad, uvec4 pairs) {
    FOR_UNROLLED(lane, LANES) {
        uint bits = blend(tile, quad, pairs, stored_lane(SOURCE, lane));
        set_lane(DTYPE, words, x * LANES + stored_lane(DEST, lane), bits);
    }
}
