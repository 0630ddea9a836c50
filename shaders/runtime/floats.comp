#version 310 es
// Tries the float behaviour that shaders rely on, and that no specification promises. The terms
// are parameters, so that no compiler works the answers out.
#include "common.glsl"
#include "numbers.glsl"

layout(local_size_x = COUNT) in;
PARAMETERS { vec4 first[COUNT / 4]; vec4 second[COUNT / 4]; } p;
OUTPUT(0) Dest { uint dest[]; };

// NaNs differ in their bits.
uint bits_or_nan(float value) {
    return is_nan(value) ? ~0u : floatBitsToUint(value);
}

void main() {
    int i = int(gl_LocalInvocationID.x);
    float a = p.first[i / 4][i % 4], b = p.second[i / 4][i % 4];
    dest[i] = bits_or_nan(a + b);
    dest[COUNT + i] = bits_or_nan(a * b);
    dest[2 * COUNT + i] = from_float(INT16, a);
    dest[3 * COUNT + i] = float16_bits(a);
    dest[4 * COUNT + i] = packHalf2x16(vec2(a, 0.0));
}
