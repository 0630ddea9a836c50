#version 310 es
// A user's kernel with none of our code around it. It never runs: survey.py reads its SPIR-V.
#include "common.glsl"

layout(local_size_x = 1) in;

ivec2 pos;
ivec2 extent;
int channel;

uint kernel_word(int index) { return 0u; }
#define READ(source, dy, dx) COMPUTE(0)
#define READ_CHANNEL(source, dy, dx, c) COMPUTE(0)
#include "inputs"
COMPUTE kernel_body();

void main() {
    kernel_body();
}

#include "declarations"
#include "preamble"

KERNEL_VALUE kernel_body() {
#include "body"
}
