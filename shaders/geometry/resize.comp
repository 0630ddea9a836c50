#version 310 es
// Nearest, linear and area scaling. Positions are integers, so they do not drift on a long axis.
#include "window.glsl"

PARAMETERS {
    // For each axis, the first position and the step, with 32 bits of fraction...
    uvec4 lines[2];
    // ...and the step's next 32 bits.
    uvec2 step_rest;
    // The lengths of an output pixel and of a source pixel, in a unit that makes both whole.
    ivec2 output_pixel, source_pixel;
    ivec2 taps;
    SAMPLING_PARAMETERS;
} p;

uvec2 position(ivec2 pixel, int axis) {
    uint i = uint(pixel[axis]);
    uint rest = times(uvec2(p.step_rest[axis], 0), i).y;
    return plus(plus(p.lines[axis].xy, times(p.lines[axis].zw, i)), uvec2(rest, 0));
}

#if AREA
Window window_of(ivec2 pixel) {
    ivec2 first = ivec2(position(pixel, 0).y, position(pixel, 1).y);
    // The products may wrap, but their difference is small.
    ivec2 uncovered = pixel * p.output_pixel - first * p.source_pixel;
    ivec2 count = min((uncovered + p.output_pixel - 1) / p.source_pixel + 1, TAPS);
    return Window(first, count, uvec2(p.output_pixel), uvec2(uncovered));
}

// How much of the output pixel lies before a tap. The last tap takes all that remains.
ivec2 covered(Window window, ivec2 tap) {
    ivec2 edge = clamp(tap * p.source_pixel - ivec2(window.phase), ivec2(0), p.output_pixel);
    return mix(edge, p.output_pixel, equal(tap, TAPS));
}

uvec2 weights_of(Window window, ivec2 tap) {
    return uvec2(covered(window, tap + 1) - covered(window, tap));
}
#else
#include "interpolate.glsl"

Window window_of(ivec2 pixel) {
    return window_at_fixed(position(pixel, 0), position(pixel, 1));
}
#endif

#include "schedule.glsl"
