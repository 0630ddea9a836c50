#version 310 es
#include "common.glsl"

layout(local_size_x = INVOCATIONS) in;
INPUT(0) Source { uvec4 source[]; };
OUTPUT(1) Dest { uvec4 dest[]; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i < uint(source.length())) dest[i] = source[i];
}
