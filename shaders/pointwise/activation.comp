#version 310 es
// FUNCTION(x, a, b) of each element. With `identity`, it quantises and dequantises.
#include "common.glsl"
#include "formulas/activations.glsl"
#include "reals.glsl"

uvec2 formula(Operands at) {
    float x = real_x(at);
    vec2 constants = uintBitsToFloat(p.constants.xy);
    float y = FUNCTION(x, constants.x, constants.y);
    return stored(mix(y, x, is_nan(x)), at);
}
