#version 310 es
// An activation of each element. With the identity, it quantises and dequantises.
#include "common.glsl"
#include "../ops/activations.glsl"
#include "../ops/reals.glsl"
#include "schedule.glsl"
