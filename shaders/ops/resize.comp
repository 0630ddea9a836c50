#version 310 es
// Nearest, linear and area scaling. Positions are integers, so they do not drift on a long axis.
#include "../sample/window.glsl"

PARAMETERS {
    SAMPLING_PARAMETERS;
    // From one output pixel to the next along x and along y, with 32 bits of fraction...
    uvec4 steps;
    // ...and the next 32 bits of each.
    uvec2 step_rest;
#if AREA
    // The lengths of an output pixel and of a source pixel, in a unit that makes both whole.
    ivec2 output_pixel, source_pixel;
    ivec2 taps;
#else
    uvec2 start_x, start_y;
#endif
} p;

uvec2 position(uvec2 start, ivec2 pixel, int axis) {
    uint i = uint(pixel[axis]);
    uint rest = times(uvec2(p.step_rest[axis], 0), i).y;
    return plus(plus(start, times(axis == 0 ? p.steps.xy : p.steps.zw, i)), uvec2(rest, 0));
}

#if AREA
// WEIGHT_BITS, in a shader for any scale.
int weight_bits() {
    return findMSB(max(p.output_pixel.x, p.output_pixel.y) - 1) + 1;
}

Window window_of(ivec2 corner, ivec2 offset) {
    ivec2 pixel = corner + offset;
    uvec2 start = uvec2(START, 0);
    ivec2 first = ivec2(position(start, pixel, 0).y, position(start, pixel, 1).y);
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
#include "../sample/interpolate.glsl"

Window window_of_pixel(ivec2 pixel) {
    return window_at_fixed(position(p.start_x, pixel, 0), position(p.start_y, pixel, 1));
}

Window window_of(ivec2 corner, ivec2 offset) {
    Window window = window_of_pixel(corner + offset);
#ifdef LEADS_ACROSS
    // Constant distances from the corner's window show the driver which taps the pixels share.
    ivec2 leads = ivec2(LEADS_ACROSS[offset.x], LEADS_DOWN[offset.y]);
    ivec2 first = window_of_pixel(corner).first + leads;
#ifdef THREE_TAPS
    // The window starts there or one further, and three taps cover both.
    ivec2 phase = (window.first - first) * int(ONE) + ivec2(window.phase);
    window.phase = uvec2(clamp(phase, 0, 2 * int(ONE)));
    window.count = TAPS;
#endif
    window.first = first;
#endif
    return window;
}
#endif

#include "../sample/schedule.glsl"
