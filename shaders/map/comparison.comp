#version 310 es
// Whether each pair of elements is in a relation, such as "less or equal".
#include "common.glsl"
#include "../ops/comparison.glsl"
#include "../ops/reals.glsl"
#include "../ops/wide.glsl"
#include "schedule.glsl"
