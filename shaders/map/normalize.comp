#version 310 es
// Each element less its channel's mean, over that channel's deviation.
#include "common.glsl"
#include "../ops/reals.glsl"
#include "schedule.glsl"
