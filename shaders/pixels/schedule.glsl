// What a formula over several images is written against. It defines `compute`, which reads with
// `stored` and gives the bits of the result at `place`. `stored` and `main` come from runs.glsl,
// which is fast, or words.glsl, which fits anything.
//
// A place is a column, a row, a picture and a channel. The result's rows have PACKED channels in
// each pixel: all of them, or one if it is planar.
#include "common.glsl"
#include "bytes.glsl"
#include "loops.glsl"
#include "quantization.glsl"

layout(local_size_x = THREADS) in;

PARAMETERS {
    // The window to write, from its first place up to its end.
    ivec4 first;
    ivec4 end;
    // So many runs or words across a row, for each of so many planes, down so many rows.
    uvec3 grid;
    uint first_group;
    uvec2 by_across;
    uvec2 by_planes;
    uvec2 by_rows;
    // Width and height, in pixels.
    ivec2 extent;
    // For words.glsl: columns to leave out, and the words of the grid that lie before them.
    ivec2 gap;
    int words_before_gap;
} p;

#define THREAD int(gl_LocalInvocationID.x)
#define HEIGHT (TOP + 1 + BOTTOM)

#include "sources.glsl"

OUTPUT(0) Dest { Unit dest[]; };

// The element that is being computed, and whether the window holds it.
ivec4 place;
bool is_stored;

uint compute();

uint stored_result() {
#ifdef EPILOGUE_AXIS
    return epilogue(compute(), uint(place[EPILOGUE_AXIS]));
#else
    return compute();
#endif
}

// The invocation's row, picture and first channel. In place of a column, it counts runs or words.
ivec4 grid_place() {
    uint index = GROUP_INDEX * uint(THREADS) + gl_LocalInvocationID.x;
    uint line = divide(index, p.by_across);
    uint row = divide(line, p.by_planes);
    uint picture = divide(row, p.by_rows);
    int plane = PACKED > 1 ? 0 : p.first.w + int(line - row * p.grid.y);
    ivec2 down = p.first.yz + ivec2(row - picture * p.grid.z, picture);
    return ivec4(index - line * p.grid.x, down, plane);
}

#if IN_RUNS
#include "runs.glsl"
#else
#include "words.glsl"
#endif
