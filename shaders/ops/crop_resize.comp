#version 310 es
// Scales a box of the source into each picture. Boxes are float32, and may hold anything.
#include "../sample/window.glsl"
#include "../sample/interpolate.glsl"
#include "floats.glsl"

PARAMETERS {
    SAMPLING_PARAMETERS;
    // Half a pixel's share of the result's width and of its height, with 64 bits of fraction.
    uvec4 half_pixels;
    ITEM_PARAMETERS;
} p;

#if CHOOSES_PICTURES
// Each box is followed by its picture, counted from 1. A bad batch index has become 0.
INPUT(2) Boxes { uint items[]; };
#else
INPUT(2) Boxes { uvec4 boxes[]; };
#endif

// A box along one axis, with 32 bits of fraction.
struct Span {
    uvec2 start, extent;
};

Span across, down;

uvec2 fixed_from(float value) {
    float whole = floor(abs(value));
    uvec2 magnitude = uvec2((abs(value) - whole) * 4294967296.0, whole);
    return mix(magnitude, minus(uvec2(0), magnitude), bvec2(value < 0.0));
}

Span span_between(uvec2 edges) {
    // Edges past 2^FAR_BITS are scaled down together, which leaves each pixel on its side of zero.
    uvec2 exponents = (edges & ~SIGN_BIT) >> 23;
    int excess = max(int(max(exponents.x, exponents.y)) - (126 + FAR_BITS), 0);
    vec2 scaled = uintBitsToFloat(edges) * uintBitsToFloat(uint(127 - excess) << 23);
    uvec2 start = fixed_from(scaled.x);
    return Span(start, minus(fixed_from(scaled.y), start));
}

Origin load_item(uint picture) {
#if CHOOSES_PICTURES
    uint first = 5u * picture - 4u * p.skipped_vectors;
    uvec4 box = uvec4(items[first], items[first + 1u], items[first + 2u], items[first + 3u]);
    uint number = items[first + 4u];
#else
    uvec4 box = boxes[picture - p.skipped_vectors];
    uint number = picture + 1u;
#endif
    // Compared as integers, since drivers may assume that there are no NaNs, and flush subnormals.
    ivec4 sizes = ivec4(box & ~SIGN_BIT), keys = mix(sizes, -sizes, lessThan(ivec4(box), ivec4(0)));
    bool is_finite = all(lessThan(sizes, ivec4(INFINITY_BITS)));
    bool is_blank = !is_finite || any(lessThanEqual(keys.zw, keys.xy)) || number == 0u;
    box = mix(box, uvec4(0), bvec4(is_blank));
    across = span_between(box.xz);
    down = span_between(box.yw);
    return Origin(max(number, 1u) - 1u, is_blank);
}

// The high half of a product, which may be short by 2.
uvec2 share_of(uvec2 whole, uvec2 share) {
    uvec2 product = times(uvec2(whole.y, 0), share.y);
    product = plus(product, uvec2(times(uvec2(whole.x, 0), share.y).y, 0));
    return plus(product, uvec2(times(uvec2(whole.y, 0), share.x).y, 0));
}

uvec2 position(Span span, uvec2 half_pixel, int pixel) {
    // From edges to centres, with half of a weight's last bit, so that truncation rounds. The
    // slack keeps a position from landing below an exact boundary.
    const uint SLACK = 4u, BACK = (1u << 31) - (1u << (31 - WEIGHT_BITS));
    uvec2 start = minus(plus(span.start, uvec2(SLACK, 0)), uvec2(BACK, 0));
    return plus(start, share_of(span.extent, times(half_pixel, uint(2 * pixel + 1))));
}

Window window_of(ivec2 corner, ivec2 offset) {
    ivec2 pixel = corner + offset;
    return window_at_fixed(
        position(across, p.half_pixels.xy, pixel.x), position(down, p.half_pixels.zw, pixel.y));
}

#include "../sample/schedule.glsl"
