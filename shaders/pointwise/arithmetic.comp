#version 310 es
// FUNCTION of each pair of elements: exact for plain integers, and in float32 for the rest.
#include "common.glsl"
#include "formulas/arithmetic.glsl"
#include "reals.glsl"

uvec2 formula(Operands at) {
#if QUANTIZED || IS_FLOAT(RESULT_DTYPE)
    return stored(FUNCTION(real_x(at), real_y(at)), at);
#else
    return uvec2(FUNCTION(RESULT_DTYPE, at.x.x, at.y.x, bool(SATURATE)), 0u);
#endif
}
