#version 310 es
#include "common.glsl"

layout(local_size_x = INVOCATIONS) in;
OUTPUT(0) Dest { uvec4 dest[]; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i < uint(dest.length())) dest[i] = uvec4(0u);
}
