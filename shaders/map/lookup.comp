#version 310 es
// Each element's entry in a table.
#include "common.glsl"
#include "numbers.glsl"
#include "schedule.glsl"
