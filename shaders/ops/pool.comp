#version 310 es
// Pooling. A tap in the padding has no weight, and repeats the edge, so it changes no maximum.
#include "../sample/window.glsl"

PARAMETERS {
    SAMPLING_PARAMETERS;
    ivec2 taps, stride, padding;
#ifdef OVERHANGS
    // The padding counts in a mean, but the last windows reach past it.
    ivec2 padding_end;
#endif
} p;

#ifndef STRIDE
#define STRIDE p.stride
#endif

Window window_of(ivec2 corner, ivec2 offset) {
    ivec2 first = (corner + offset) * STRIDE - (CONTAINED == 1 ? ivec2(0) : p.padding);
    ivec2 inside = min(first + TAPS, p.source_size) - max(first, 0);
#ifdef OVERHANGS
    ivec2 with_padding = min(TAPS, p.padding_end - first);
#else
    ivec2 with_padding = TAPS;
#endif
    return Window(first, TAPS, uvec2(COUNT_ALL == 1 ? with_padding : inside), uvec2(0));
}

uvec2 weights_of(Window window, ivec2 tap) {
    if (CONTAINED == 1) return uvec2(1);
    return uvec2(lessThan(uvec2(window.first + tap), uvec2(p.source_size)));
}

#include "../sample/schedule.glsl"
