#version 310 es
// Each element as another dtype.
#include "common.glsl"
#include "../ops/cast.glsl"
#include "../ops/wide.glsl"
#include "schedule.glsl"
