#version 310 es
#include "common.glsl"
#include "formulas/cast.glsl"
#include "schedule.glsl"

uvec2 formula(Operands at) {
#if SOURCE_DTYPE == RESULT_DTYPE
    return at.x;
#elif IS_WIDE(SOURCE_DTYPE, RESULT_DTYPE)
    return convert_wide(SOURCE_DTYPE, RESULT_DTYPE, at.x, bool(SATURATE));
#else
    return uvec2(convert(SOURCE_DTYPE, RESULT_DTYPE, at.x.x, bool(SATURATE)), 0u);
#endif
}
