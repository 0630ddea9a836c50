#version 310 es
// Whether each pair of elements is in a relation, such as "less or equal".
#include "common.glsl"
#include "formulas/comparison.glsl"
#include "formulas/reals.glsl"
#include "formulas/wide.glsl"
#include "schedule.glsl"
