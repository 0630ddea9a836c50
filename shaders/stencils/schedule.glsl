// What a formula is written against. An invocation computes a block of ROWS by VALUES elements.
// Rows are flat, so the pixel `dx` to the right is `dx * CHANNELS` elements on.
//
// A formula defines `compute`, which reads with `stored` and hands each result to `emit`.
// A schedule defines those two and `main`: tiled.glsl is the fast one, direct.glsl fits anything.
#include "common.glsl"
#include "borders.glsl"
#include "bytes.glsl"
#include "numbers.glsl"

layout(local_size_x = THREADS) in;

PARAMETERS {
    // A constant border's value, repeated.
    uvec4 fill;
    // The window to write, from its first corner up to its end: element, row, plane, channel.
    ivec4 first;
    ivec4 end;
    // The bytes from one row and one plane to the next, and to element 0 of plane 0, modulo 2^32.
    uvec3 source;
    uint last_source_vector;
    uvec3 target;
    int border;
    // Width and height, in pixels.
    ivec2 extent;
    // The grid: so many tiles, or words, across and down each plane.
    uvec2 grid;
    uvec2 by_grid_width;
    uvec2 by_grid_height;
    uint first_group;
} p;

INPUT(0) Source { uvec4 source[]; };
// Each side's scales and zero points, and then the formula's own constants.
INPUT(2) Table { uint table[]; };

#define HEIGHT (TOP + 1 + BOTTOM)
#define WIDTH (LEFT + 1 + RIGHT)

// In a tile, a formula that can will take two bytes at once, one in each half of a word.
#define PAIRED (TILED * CAN_PAIR)

// The border of a source that the host has already extended.
const int STAGED = -1;
// Below every position.
const int NOWHERE = -0x40000000;

// Where the invocation's block starts: element, row, plane.
ivec3 origin;

void compute();

uint constant_word(int index) {
    return table[2 * (SOURCE_SCALES + TARGET_SCALES) + index];
}

// The channel of an element of the block, which may lie a vector and a pixel left of the image.
int channel_of(int element) {
    const uint WHOLE_PIXELS = uint(16 / CHANNELS + 2) * uint(CHANNELS);
    return int((uint(origin.x + element) + WHOLE_PIXELS) % uint(CHANNELS));
}

// Splits an index into a column, row and plane of the grid.
ivec3 grid_place(uint index) {
    uint row = divide(index, p.by_grid_width);
    uint plane = divide(row, p.by_grid_height);
    return ivec3(index - row * p.grid.x, row - plane * p.grid.y, plane);
}

uint row_address(uvec3 surface, int row, int plane) {
    return uint(row) * surface.x + uint(plane) * surface.y + surface.z;
}

// Where a position along an axis is read from, or NOWHERE for a constant border.
int source_position(int position, int count) {
    int source = p.border == STAGED ? position : border_source(position, count, p.border);
    return p.border == CONSTANT && source < 0 ? NOWHERE : source;
}

// Reads for results outside the window may stray, and are kept inside the binding.
uvec4 source_vector(uint address) {
    return source[min(address >> 4, p.last_source_vector)];
}

// An element's bits. Only the sums between two passes are wider than a word.
#if SOURCE_BYTES == 16
#define SourceBits uvec4
#else
#define SourceBits uint
#endif
#if TARGET_BYTES == 16
#define TargetBits uvec4
#else
#define TargetBits uint
#endif

// Takes source positions. It has no branch, since some drivers choke on one for every tap.
SourceBits fetch(int plane, int y, int x, int channel) {
    uint address = row_address(p.source, y, plane) + uint(x * CHANNELS + channel) * uint(SOURCE_BYTES);
    bool is_constant = min(x, y) == NOWHERE;
#if SOURCE_BYTES == 16
    return mix(source_vector(address), p.fill, bvec4(is_constant));
#else
    uint word = source[min(address >> 4, p.last_source_vector)][address >> 2 & 3u];
    return lane_of(SOURCE, mix(word, p.fill.x, is_constant), int(address & 3u) / SOURCE_BYTES);
#endif
}

bool is_in_channel_window(int element) {
    return channel_of(element) >= p.first.w && channel_of(element) < p.end.w;
}

#if TILED
#include "tiled.glsl"
#else
#include "direct.glsl"
#endif

// Loops over taps are unrolled, so that neighbouring results share loads, unless they are long.
#if TILED && WIDTH <= 31 && HEIGHT <= 31
#define UNROLL_TAPS UNROLL
#else
#define UNROLL_TAPS
#endif
