#version 310 es
// A user's kernel that has one input, and a result of the same shape.

#include "names.glsl"
#include "../stencil/schedule.glsl"
#include "../stencil/at.glsl"
#include "user_text.glsl"
