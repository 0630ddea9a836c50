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
Window window_of(ivec2 corner, ivec2 offset) {
    ivec2 pixel = corner + offset;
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

Window window_of_pixel(ivec2 pixel) {
    return window_at_fixed(position(pixel, 0), position(pixel, 1));
}

Window window_of(ivec2 corner, ivec2 offset) {
    Window window = window_of_pixel(corner + offset);
#ifdef LEADS_ACROSS
    // A window starts LEADS[offset] after the corner's, or one further. Taking three taps from
    // there shows the driver which taps the pixels of an enlarged image share.
    ivec2 leads = ivec2(LEADS_ACROSS[offset.x], LEADS_DOWN[offset.y]);
    ivec2 first = window_of_pixel(corner).first + leads;
    ivec2 phase = (window.first - first) * int(ONE) + ivec2(window.phase);
    return Window(first, TAPS, window.total, uvec2(clamp(phase, 0, 2 * int(ONE))));
#else
    return window;
#endif
}
#endif

#include "schedule.glsl"
