#version 310 es
// One of two values for each element.
#include "common.glsl"
#include "../ops/threshold.glsl"
#include "../ops/reals.glsl"
#include "schedule.glsl"
