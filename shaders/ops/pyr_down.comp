#version 310 es
// A 5x5 binomial blur around every other pixel.
#include "../sample/window.glsl"

PARAMETERS { SAMPLING_PARAMETERS; } p;

const uint BINOMIAL[5] = uint[](1u, 4u, 6u, 4u, 1u);

Window window_of(ivec2 corner, ivec2 offset) {
    return Window(2 * (corner + offset) - 2, TAPS, uvec2(16), uvec2(0));
}

uvec2 weights_of(Window window, ivec2 tap) {
    return uvec2(BINOMIAL[tap.x], BINOMIAL[tap.y]);
}

#include "../sample/schedule.glsl"
