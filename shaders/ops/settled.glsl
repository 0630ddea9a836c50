// Float arithmetic that may end as an integer, as TO_INTEGERS says. Left to itself, a driver fuses
// and reorders it by the shape of the block, and so a row of tuning would change the integer.
// This may enable an extension, so it comes before any code.
#if defined(VULKAN) || defined(GPU_SHADER5)
#extension GL_EXT_gpu_shader5 : enable
#define HAS_PRECISE
#endif
#include "common.glsl"
#include "dtypes.glsl"
#include "sealed.glsl"

// Keeps the next step apart from the one that gave this value.
float settled(float value) {
    return bool(TO_INTEGERS) ? sealed(value) : value;
}

float add_product(float total, float a, float b) {
#if TO_INTEGERS && defined(HAS_PRECISE)
    precise float sum = fma(a, b, total);
    return sum;
#else
    return total + settled(a * b);
#endif
}
