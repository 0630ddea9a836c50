// What the host's `Steps` may call: every pointwise formula on elements of at most 32 bits.
// They choose with mix: a branch must be declared to the host (see its `Step.branches`).
#ifndef STEPS_GLSL
#define STEPS_GLSL

#include "../ops/activations.glsl"
#include "../ops/arithmetic.glsl"
#include "../ops/cast.glsl"
#include "../ops/comparison.glsl"
#include "../ops/reals.glsl"
#include "../ops/threshold.glsl"

#endif
