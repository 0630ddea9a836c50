#version 310 es
// A weighted sum, divided and rounded: box, gaussian, correlate and the derivatives.
#if MAY_OVERFLOW
#define HAS_AFTER_STORING
#endif
#include "../stencil/schedule.glsl"

// Each kind of sum has this many words of its own, and the weights follow.
#ifdef HUGE_DIVISOR
const int FIRST_WEIGHT = 16;
#else
const int FIRST_WEIGHT = 8;
#endif

uint weight_word(int index) {
    return formula_word(FIRST_WEIGHT + index);
}

// SUM is the dtype of the sums, or this for 128-bit integers.
#define WIDE 0

#if PAIRED && DIVISOR
#include "sums/pairs.glsl"
#elif defined(EXACT_MEAN)
#include "sums/means.glsl"
#elif SUM == INT32
#include "sums/integers.glsl"
#elif SUM == FLOAT32
#include "sums/floats.glsl"
#else
#include "sums/wide_integers.glsl"
#endif

const Value IDENTITY = Value(0);

Value combine(Value a, Value b) {
#if SUM == WIDE && !defined(EXACT_MEAN)
    return add(a, b);
#else
    return a + b;
#endif
}

Value add_weighted(Value total, Value value, uint weight) {
#if SUM == FLOAT32
    return add_product(total, value, uintBitsToFloat(weight));
#else
    return combine(total, multiply(value, weight));
#endif
}

Value add_by_table(Value total, Value value, int index) {
#if WEIGHTED
    return add_weighted(total, value, weight_word(index));
#elif TO_INTEGERS && IS_FLOAT(SOURCE)
    return add_product(total, value, 1.0);
#else
    return combine(total, value);
#endif
}

#if IN_TILES && WEIGHTED
// Left to itself, a compiler loads them again after every barrier.
#define HOLDS_WEIGHTS
uint weights[HEIGHT + WIDTH];

// Weights that are known to be equal share a register.
int first_equal(int index) {
    int start = index < HEIGHT ? 0 : HEIGHT, end = index < HEIGHT ? HEIGHT : HEIGHT + WIDTH;
    int place = MIRRORED != 0 ? min(index - start, end - 1 - index) : index - start;
    return SAME_ACROSS != 0 ? place : start + place;
}

void load_weights() {
    FOR_UNROLLED(i, HEIGHT + WIDTH) weights[i] = weight_word(i);
}

Value accumulate(Value total, Value value, int index) {
    return add_weighted(total, value, weights[first_equal(index)]);
}
#else
#define accumulate add_by_table
#endif

#if HAS_CONSTANT && defined(SUMS_CONSTANT)
// What earlier passes make of a constant border. Their gain follows the weights.
SourceBits after_first_pass(uint bits) {
    uint gain = weight_word(HEIGHT + WIDTH);
#if SUM == FLOAT32
    return floatBitsToUint(to_float(CONSTANT_DTYPE, bits) * uintBitsToFloat(gain));
#elif LOADED_BYTES == 16
    uvec4 value = wide_of(CONSTANT_DTYPE, bits);
    uvec4 high = wide_multiply(value, int(weight_word(HEIGHT + WIDTH + 1)));
    return wide_add(wide_multiply(value, gain), uvec4(0u, high.xyz));
#else
    return uint(integer_of(CONSTANT_DTYPE, bits)) * gain & mask_of(LOADED);
#endif
}
#endif

#if HAS_CONSTANT && defined(SIDE_GAIN)
// The total of a column beside the image, rounded as `after_first_pass` rounds it for two passes.
#define SIDE_TOTAL(column) \
    multiply(to_float(CONSTANT_DTYPE, stored_constant(column, 0)), formula_word(SIDE_GAIN))
#endif

#if MAY_OVERFLOW
#include "sums/overflow.glsl"
#endif

#if SEPARABLE
#include "../stencil/separable.glsl"
#else
#define counts(cell) true
#include "../stencil/dense.glsl"
#endif
