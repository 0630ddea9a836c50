#version 310 es
// Arithmetic on pairs of elements: exact for plain integers, and in float32 for the rest.
#include "common.glsl"
#include "../ops/arithmetic.glsl"
#include "../ops/reals.glsl"
#include "schedule.glsl"
