#version 310 es
// Any number of pointwise operations in one pass.
#include "common.glsl"
#include "steps.glsl"
#include "../ops/wide.glsl"
#include "schedule.glsl"
