#version 310 es
// Zeroes the word in which a user's kernel then reports a fault.
#include "common.glsl"

layout(local_size_x = 1) in;

OUTPUT(0) ErrorFlag { uint raised; } error_flag;

void main() {
    error_flag.raised = 0u;
}
