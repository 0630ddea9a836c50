// What the host's `Steps` may call: every pointwise formula on elements of at most 32 bits.
// They choose with mix: a branch must be declared to the host (see its `Step.branches`).
#ifndef STEPS_GLSL
#define STEPS_GLSL

#include "../pointwise/formulas/activations.glsl"
#include "../pointwise/formulas/arithmetic.glsl"
#include "../pointwise/formulas/cast.glsl"
#include "../pointwise/formulas/comparison.glsl"
#include "../pointwise/formulas/reals.glsl"
#include "../pointwise/formulas/threshold.glsl"

#endif
