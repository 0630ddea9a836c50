// Comparison by bits, which is exact for subnormals and leaves NaNs outside both infinities.
#ifndef THRESHOLD_GLSL
#define THRESHOLD_GLSL

#include "rounding.glsl"

// An unsigned integer that grows with the element's value. Both zeros give the same.
uint order_of(int dtype, uint bits) {
    if (!IS_FLOAT(dtype)) return uint(integer_of(dtype, bits)) - uint(lowest_of(dtype));
    uint magnitude = bits & (mask_of(dtype) >> 1);
    return mix(0u - magnitude, magnitude, bits == magnitude) + SIGN_BIT;
}

// `yes` if x lies between the bounds, else `no`. A bound is an element and its ROUNDING_ constant.
uint thresholded(int dtype, bool is_strict, uint x, uvec2 lower, uvec2 upper, uint yes, uint no) {
    uint first = order_of(dtype, lower.x), last = order_of(dtype, upper.x);
    // Floats are compared with the rounded bounds, but integers with the bounds as they were given.
    uvec2 rounding = IS_FLOAT(dtype) ? uvec2(ROUNDING_NONE) : uvec2(lower.y, upper.y);
    uint skip_first = uint(is_strict ? rounding.x != ROUNDING_UP : rounding.x == ROUNDING_DOWN);
    uint skip_last = uint(rounding.y == ROUNDING_UP);
    bool is_empty = any(bvec4(lower.y == ROUNDING_NAN, upper.y == ROUNDING_NAN,
                              last < first, last - first < skip_first + skip_last));
    first += skip_first;
    last -= skip_last;

    // The driver hoists all of the above, since only this depends on x.
    return mix(no, mix(yes, no, is_empty), order_of(dtype, x) - first <= last - first);
}

#endif
