#version 310 es
#include "common.glsl"
#include "formulas/cast.glsl"
#include "schedule.glsl"

uvec2 formula(Operands at) {
    return convert(X.dtype, RESULT_DTYPE, at.x, bool(SATURATE));
}
