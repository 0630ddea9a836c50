#version 310 es
// A user's kernel. Their text comes last, so that nothing they declare can disturb ours.

// Our one name that could be a swizzle, and so cannot be renamed on their side.
#define p launch_parameters
#include "schedule.glsl"
#include "at.glsl"
#undef p

Value kernel_body();
void load_kernel_params();

uint kernel_word(int index) {
    return constant_word(index);
}

Value formula() {
    load_kernel_params();
    return kernel_body();
}

// Declares the parameters, and sets the user's names apart from ours.
#include "declarations"
#include "preamble"

KERNEL_VALUE kernel_body() {
#include "body"
}
