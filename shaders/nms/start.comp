#version 310 es
// Sets each image's state from the thresholds and the sorted scores, which are first NaN, then
// passing and then failing. An invocation looks at the step from one position to the next.
// SCORE_DTYPE is that of the score threshold, or 0 if there is none.
#define OWN_PARAMETERS uint box_count;
#include "candidates.glsl"
#include "../ops/rounding.glsl"

// From the position before the launch's first, if there is one.
INPUT(0) Scores { uint scores[]; };
OUTPUT(1) States { State states[]; };
INPUT(2) IouThreshold { uint iou_threshold[]; };
#if SCORE_DTYPE
INPUT(3) ScoreThreshold { uint score_threshold[]; };
#endif

const uint NOT_A_NUMBER = 0u, PASSING = 1u, FAILING = 2u;

// Floats are compared as integers, since drivers may flush the smallest to zero.
int in_order(uint bits) {
    int magnitude = int(bits & ~SIGN_BIT);
    return mix(magnitude, -magnitude, bits >= SIGN_BIT);
}

uint kind_at(uint position) {
    uint score = scores[AT(0, min(position, p.box_count - 1u) - (max(p.first, 1u) - 1u))];
    bool passes = true;
#if SCORE_DTYPE
    uvec2 stored = SCORE_ELEMENT(score_threshold, p.starts[3] * uint(BYTES_OF(SCORE_DTYPE)));
    uvec2 threshold = rounded_pair(SCORE_DTYPE, FLOAT32, stored);
    passes = threshold.y != ROUNDING_NAN && in_order(score) > in_order(threshold.x);
#endif
    uint kind = mix(FAILING, PASSING, passes);
    kind = mix(kind, NOT_A_NUMBER, (score & ~SIGN_BIT) > INFINITY_BITS);
    return mix(kind, FAILING, position == p.box_count);
}

// A float32 exceeds this just if it exceeds the threshold.
uint iou_limit() {
    uvec2 stored = IOU_ELEMENT(iou_threshold, p.starts[2] * uint(BYTES_OF(IOU_DTYPE)));
    uvec2 nearest = rounded_pair(IOU_DTYPE, FLOAT32, stored);
    uint below = mix(nearest.x - 1u, nearest.x + 1u, nearest.x >= SIGN_BIT);
    uint limit = mix(nearest.x, below, nearest.y == ROUNDING_UP);
    return mix(limit, INFINITY_BITS, nearest.y == ROUNDING_NAN);
}

void main() {
    uint own = IMAGE_GROUP * TILE + LOCAL, position = p.first + own;
    if (own >= p.size) return;
    uint before = NOT_A_NUMBER, kind = kind_at(position);
    if (position > 0u) {
        before = kind_at(position - 1u);
    } else {
        states[AT(1, 0u)].iou_limit = iou_limit();
        states[AT(1, 0u)].counts[0] = 0u;
    }
    if (before == NOT_A_NUMBER && kind != NOT_A_NUMBER) states[AT(1, 0u)].start = position;
    if (before != FAILING && kind == FAILING) states[AT(1, 0u)].stop = position;
}
