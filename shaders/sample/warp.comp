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
const float FAR = float(FAR_PIXELS);

// Taking the low word as signed keeps a small negative value from cancelling.
float approximately(uvec2 value) {
    return float(int(value.y + (value.x >> 31))) * 4294967296.0 + float(int(value.x));
}

float remainder(uvec2 dividend, uvec2 divisor, uint quotient) {
    return approximately(minus(dividend, times(divisor, quotient)));
}

// The position at `corner + offset` along one axis, as its whole part and its fraction. It is a
// whole estimate for the corner, plus a correction that is small enough to be right as a float.
ivec2 projected(ivec2 corner, vec2 offset, uvec4 slopes, uvec2 origin, int source_size) {
    uvec2 dividend = transform(corner, slopes, origin);
    uvec2 divisor = transform(corner, p.slopes[2], p.origin_w);
    // Choosing with mix, and not with a branch, lets the driver compute the corner's part once.
    float corner_w = approximately(divisor);
    float quotient = mix(approximately(dividend) / corner_w, 0.0, corner_w == 0.0);
    // An even estimate sends ties to even pixels, as OpenCV does.
    uint estimate = uint(clamp(quotient, 0.0, float(source_size))) & ~1u;

    float w = corner_w + offset.y * approximately(p.slopes[2].zw)
        + offset.x * approximately(p.slopes[2].xy);
    float rest = remainder(dividend, divisor, estimate)
        + offset.y * remainder(slopes.zw, p.slopes[2].zw, estimate)
        + offset.x * remainder(slopes.xy, p.slopes[2].xy, estimate);
    float correction = mix(clamp(rest / w, -FAR, FAR), -FAR, w == 0.0);
    if (ONE == 1u) return ivec2(int(estimate) + int(roundEven(correction)), 0);

    // Adding 2^23 leaves the rounded steps in the low bits, sooner than a conversion does.
    float whole = floor(correction), fraction = (correction - whole) * float(ONE) + 8388608.0;
    uint steps = floatBitsToUint(fraction) - floatBitsToUint(8388608.0);
    return ivec2(int(estimate + steps / ONE) + int(whole), steps % ONE);
}

Window window_of(ivec2 corner, ivec2 offset) {
    ivec2 x = projected(corner, vec2(offset), p.slopes[0], p.origin_x, p.source_size.x);
    ivec2 y = projected(corner, vec2(offset), p.slopes[1], p.origin_y, p.source_size.y);
    return window_at(ivec2(x[0], y[0]), uvec2(x[1], y[1]));
}
#else
Window window_of(ivec2 corner, ivec2 offset) {
    uvec2 x = transform(corner + offset, p.slopes[0], p.origin_x);
    return window_at_fixed(x, transform(corner + offset, p.slopes[1], p.origin_y));
}
#endif

#include "schedule.glsl"
