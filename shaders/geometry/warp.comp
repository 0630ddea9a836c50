#version 310 es
// Affine and perspective warps. The matrix holds 64-bit integers: in float32, positions on a large
// image would be out by a good part of a grey level.
#include "window.glsl"
#include "interpolate.glsl"

PARAMETERS {
    // For each row of the matrix, the factors of x and y, and then the last column.
    uvec4 slopes[3];
    uvec2 origin_x, origin_y, origin_w;
    SAMPLING_PARAMETERS;
} p;

uvec2 transform(ivec2 pixel, uvec4 slopes, uvec2 origin) {
    return plus(plus(origin, times(slopes.zw, uint(pixel.y))), times(slopes.xy, uint(pixel.x)));
}

#if PERSPECTIVE
// Taking the low word as signed keeps a small negative value from cancelling.
float approximately(uvec2 value) {
    return float(int(value.y + (value.x >> 31))) * 4294967296.0 + float(int(value.x));
}

// The whole part and the fraction of a quotient: a float estimate, corrected by its exact remainder.
ivec2 divided(uvec2 dividend, uvec2 divisor) {
    if (divisor == uvec2(0)) return ivec2(-FAR, 0);
    float reciprocal = 1.0 / approximately(divisor);
    // An even estimate sends ties to even pixels, as OpenCV does.
    int estimate = int(clamp(approximately(dividend) * reciprocal, -float(FAR), float(FAR))) & ~1;
    uvec2 remainder = plus(dividend, times(divisor, uint(-estimate)));
    if (estimate > 0) remainder.y -= divisor.x;
    float correction = clamp(approximately(remainder) * reciprocal, -255.0, 255.0);
    int steps = int(roundEven(correction * float(ONE)));
    return ivec2(estimate + (steps >> WEIGHT_BITS), steps & int(ONE - 1u));
}
#endif

Window window_of(ivec2 pixel) {
    uvec2 x = transform(pixel, p.slopes[0], p.origin_x);
    uvec2 y = transform(pixel, p.slopes[1], p.origin_y);
#if PERSPECTIVE
    uvec2 w = transform(pixel, p.slopes[2], p.origin_w);
    ivec2 across = divided(x, w), down = divided(y, w);
    return window_at(ivec2(across.x, down.x), uvec2(across.y, down.y));
#else
    return window_at_fixed(x, y);
#endif
}

#include "schedule.glsl"
