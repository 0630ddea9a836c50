#version 310 es
// Medians by a selection network that the host derives from the footprint. An invocation owns a
// word in each of ROWS rows of SLICES slices, whose windows share most of their work.
#ifdef FLOAT16_ARITHMETIC
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : enable
#endif
#define OWN_PARAMETERS
#include "band.glsl"

// Bytes go two at once, one in each half of a word.
#if BYTES_OF(SOURCE) == 1
#define PAIRED 1
#else
#define PAIRED 0
#endif

// Takes a row's first word. Elements are constants, so cells in one word share its load.
uint stored(int row, int element) {
    int index = row + element / int(PER_WORD), lane = element % int(PER_WORD);
#if PAIRED
    // A pair is bytes `element` and `element + 2`.
    uint bytes = source[index] >> (8 * lane);
    return (lane < 2 ? bytes : bytes | source[index + 1] << (32 - 8 * lane)) & 0x00ff00ffu;
#else
    return lane_of(SOURCE, source[index], lane);
#endif
}

#include "../stencil/keys.glsl"
#include "exchange.glsl"

uint results[SLICES * ROWS];

void find_medians(uint start) {
#define CELL(dz, dy, dx) tap(int(start + uint(dz) * p.source.y + uint(dy) * p.source.x), dx)
#define RESULT(dz, dy, dx, key) results[dz * ROWS + dy] |= finish(key, dx) << dx * BITS_OF(SOURCE);
#include "network"
}

void main() {
    uint block = GROUP_INDEX * uint(THREADS) + gl_LocalInvocationID.x;
    uvec4 origin = block_origin(block, uvec3(PER_WORD, ROWS, SLICES));
    if (origin.w < p.extent.w) {
        FOR_UNROLLED(i, SLICES * ROWS) results[i] = 0u;
        find_medians(row_start(p.source, origin) + origin.x / PER_WORD);
        FOR_UNROLLED(i, SLICES * ROWS) store(origin + uvec4(0, i % ROWS, i / ROWS, 0), results[i]);
    }
}
