#version 310 es
// A weighted sum, divided and rounded: box, gaussian, correlate and the derivatives.
#include "schedule.glsl"

// Each kind of sum has this many constants of its own, and the weights follow.
const int FIRST_WEIGHT = 8;

uint weight_word(int index) {
    return constant_word(FIRST_WEIGHT + index);
}

// SUM is the dtype of the sums, or this for 128-bit integers.
#define WIDE 0

#if PAIRED
#include "sums/pairs.glsl"
#elif SUM == INT32
#include "sums/integers.glsl"
#elif SUM == FLOAT32
#include "sums/floats.glsl"
#else
#include "sums/wide_integers.glsl"
#endif

const Value IDENTITY = Value(0);

Value combine(Value a, Value b) {
#if SUM == WIDE
    return add(a, b);
#else
    return a + b;
#endif
}

Value weigh(Value value, int index) {
    return WEIGHTED != 0 ? multiply(value, weight_word(index)) : value;
}

#if MAY_OVERFLOW
#include "sums/overflow.glsl"
#endif

#if SEPARABLE
#include "separable.glsl"
#else
#define counts(cell) true
#include "dense.glsl"
#endif
