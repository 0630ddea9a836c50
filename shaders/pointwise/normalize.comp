#version 310 es
// Each element of y is a channel's mean and the reciprocal of its deviation.
#include "common.glsl"
#include "reals.glsl"

uvec2 formula(Operands at) {
    vec2 channel = uintBitsToFloat(at.y);
    return stored((real_x(at) - channel.x) * channel.y, at);
}
