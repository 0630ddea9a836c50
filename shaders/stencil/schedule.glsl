// What a formula is written against. An invocation computes a block of ROWS by VALUES elements.
// Rows are flat, so the pixel `dx` to the right is `dx * CHANNELS` elements on.
//
// A formula defines `compute`, which reads with `stored` and hands each result to `emit`. Unless
// the host holds all its rows at once, it calls `need_row` before it reads from another row.
// One that reads a volume's other slices calls `need_slice` before it reads from any.
// These and `main` come from blocks.glsl, which is fast, or direct.glsl, which fits anything.
// Only separable.glsl is written for tiles.glsl.
#ifdef FLOAT16_ARITHMETIC
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : enable
#endif
// A formula that sums floats defines this, as 1 if they end as integers and otherwise as 0.
#ifdef TO_INTEGERS
#include "../ops/settled.glsl"
#endif
#include "common.glsl"
#include "bytes.glsl"
#include "loops.glsl"
#include "numbers.glsl"

layout(local_size_x = THREADS) in;

PARAMETERS {
    // The window to write, from its first corner up to its end: element, row, plane, channel.
    ivec4 first;
    ivec4 end;
    // The bytes from one row and one plane to the next, and to element 0 of plane 0, modulo 2^32.
    uvec3 source;
    uint source_bytes;
    uvec3 dest;
    uint first_group;
    // Width and height, in pixels.
    ivec2 extent;
    // The grid: so many blocks or words across a strip, and down each plane.
    uvec2 grid;
    uvec2 by_grid_width;
    uvec2 by_grid_height;
    uvec2 by_strips;
    // In bytes, within their bindings: the border's constant, and the params.
    uvec2 value_starts;
    uint strips;
#ifdef SLICES_BEFORE
    int depth;
#endif
} p;

#define HEIGHT (TOP + 1 + BOTTOM)
#define WIDTH (LEFT + 1 + RIGHT)

// In a block, a formula that can will take two bytes at once, one in each half of a word.
#if IN_BLOCKS && CAN_PAIR && STORED_BYTES == 1
#define PAIRED 1
#else
#define PAIRED 0
#endif

// Only the sums between two passes are wider than a word.
#if LOADED_BYTES == 16
#define SourceBits uvec4
#else
#define SourceBits uint
#endif
#if STORED_BYTES == 16
#define DestBits uvec4
#else
#define DestBits uint
#endif

// Where the invocation's block starts: element, row, plane.
ivec3 origin;

void compute();

// More elements than a block reads to the left of the image.
const uint WHOLE_PIXELS = uint(32 / CHANNELS + LEFT + 2) * uint(CHANNELS);

int channel_of(int element) {
    return int((uint(origin.x + element) + WHOLE_PIXELS) % uint(CHANNELS));
}

// An element's place along the batch or the channels: `every` channels of planes share one.
int position_of(int element, int planes_on, int every, int count) {
    // Elements of one channel then have the same code, and the compiler loads their values once.
    int first = int((uint(element) + WHOLE_PIXELS) % uint(CHANNELS));
    return ((origin.z + planes_on) * CHANNELS + channel_of(first)) / every % count;
}

bool is_in_channel_window(int element) {
    return channel_of(element) >= p.first.w && channel_of(element) < p.end.w;
}

// Splits an index into a column, row and plane of the grid.
ivec3 grid_place(uint index) {
    uint row = divide(index, p.by_grid_width);
    uint plane = divide(row, p.by_grid_height);
    return ivec3(index - row * p.grid.x, row - plane * p.grid.y, plane);
}

// Loops over taps are unrolled where the taps are in registers, or where that makes little code.
#if IN_BLOCKS || HEIGHT * WIDTH <= 25
#define FOR_ACROSS FOR_UNROLLED
#else
#define FOR_ACROSS FOR_ROLLED
#endif
#if HOLDS_ROWS || (!IN_BLOCKS && HEIGHT * WIDTH <= 25)
#define FOR_DOWN FOR_UNROLLED
#else
#define FOR_DOWN FOR_ROLLED
#endif
// For a long body. GLES has no UNROLL, and Mesa then unrolls only a loop that indexes an array of
// its own length. Left rolled, it would keep the block's rows in memory.
#if IN_BLOCKS && FEW_REGISTERS && !defined(VULKAN)
#define FOR_EACH_VALUE(i) \
    int next_value[VALUES]; \
    FOR_UNROLLED(turn, VALUES) next_value[turn] = turn + 1; \
    for (int turn = 0, i = 0; turn < VALUES; i = next_value[turn], turn++)
#else
#define FOR_EACH_VALUE(i) FOR_UNROLLED(i, VALUES)
#endif
// For a short body with many turns. Mesa unrolls at most 32 at once, and only a tile has more.
#if IN_TILES && FEW_REGISTERS && !defined(VULKAN)
#define FOR_MANY(i, count) \
    FOR_UNROLLED(batch, ((count) + 7) / 8) \
    for (int turn = 0, i = 8 * batch; turn < 8; turn++, i++) if (i < (count))
#else
#define FOR_MANY FOR_UNROLLED
#endif

#include "values.glsl"
#include "source.glsl"
#include "fused.glsl"
#if IN_TILES
#include "tiles.glsl"
#elif IN_BLOCKS
#include "blocks.glsl"
#else
#include "direct.glsl"
#endif
