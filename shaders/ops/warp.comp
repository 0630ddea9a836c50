#version 310 es
// Affine and perspective warps, by a matrix of 64-bit integers. See the host's `warp_matrix.py`.
#include "../sample/window.glsl"
#include "../sample/interpolate.glsl"

#ifdef PICTURE_ITEMS
PARAMETERS { SAMPLING_PARAMETERS; ITEM_PARAMETERS; } p;

// A matrix for each picture, row after row.
INPUT(2) Matrices { uvec2 entries[]; };

uint first_entry;

Origin load_item(uint picture) {
    first_entry = 9u * picture - 2u * p.skipped_vectors;
    return Origin(picture, false);
}

uvec2 entry(int row, int column) {
    return entries[first_entry + uint(3 * row + column)];
}
#else
PARAMETERS { SAMPLING_PARAMETERS; } p;

// Two entries to a vector, row after row.
INPUT(2) Matrix { uvec4 matrix_pairs[]; };

uvec2 entry(int row, int column) {
    int i = 3 * row + column;
    uvec4 pair = matrix_pairs[i / 2];
    return i % 2 == 0 ? pair.xy : pair.zw;
}
#endif

uvec2 transform(ivec2 pixel, int row, uvec2 rounding) {
    uvec2 start = plus(plus(entry(row, 2), rounding), times(entry(row, 1), uint(pixel.y)));
    return plus(start, times(entry(row, 0), uint(pixel.x)));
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
ivec2 projected(ivec2 corner, vec2 offset, int axis) {
    uvec2 dividend = transform(corner, axis, uvec2(0)), divisor = transform(corner, 2, uvec2(0));
    // Choosing with mix, and not with a branch, lets the driver compute the corner's part once.
    float corner_w = approximately(divisor);
    float quotient = mix(approximately(dividend) / corner_w, 0.0, corner_w == 0.0);
    // An even estimate sends ties to even pixels, as OpenCV does.
    uint estimate = uint(clamp(quotient, 0.0, float(p.source_size[axis]))) & ~1u;

    float w = corner_w + offset.y * approximately(entry(2, 1));
    w = add_product(w, offset.x, approximately(entry(2, 0)));
    float rest = remainder(dividend, divisor, estimate)
        + offset.y * remainder(entry(axis, 1), entry(2, 1), estimate);
    rest = add_product(rest, offset.x, remainder(entry(axis, 0), entry(2, 0), estimate));
    float correction = mix(clamp(rest / w, -FAR, FAR), -FAR, w == 0.0);
    if (ONE == 1u) return ivec2(int(estimate) + int(roundEven(correction)), 0);

    float whole = floor(correction);
    uint steps = steps_in(correction - whole);
    return ivec2(int(estimate + steps / ONE) + int(whole), steps % ONE);
}

Window window_of(ivec2 corner, ivec2 offset) {
    // A position's last bit depends on its corner, and the tiles vary with tuning and under jit.
    // So where that bit could change an integer or a choice of pixel, every four have their own.
    if (ONE == 1u || !IS_FLOAT(DTYPE)) {
        int skipped = RUN < 4 ? corner.x & 3 : 0;
        corner += ivec2(-skipped, offset.y);
        offset = ivec2(offset.x + skipped, 0);
    }
    ivec2 x = projected(corner, vec2(offset), 0), y = projected(corner, vec2(offset), 1);
    return window_at(ivec2(x[0], y[0]), uvec2(x[1], y[1]));
}
#else
uvec2 position_of(ivec2 pixel, int axis) {
    const uvec2 HALF = uvec2(1u << (31 - WEIGHT_BITS), 0);
    return transform(pixel, axis, HALF);
}

uvec2 step_of(int axis, int along) {
    return entry(axis, along);
}

// The steps from the corner are the same for every tile.
uvec2 position_at(ivec2 corner, ivec2 offset, int axis) {
    uvec2 row = plus(position_of(corner, axis), times(step_of(axis, 1), uint(offset.y)));
    return plus(row, times(step_of(axis, 0), uint(offset.x)));
}

Window window_of(ivec2 corner, ivec2 offset) {
    return window_at_fixed(position_at(corner, offset, 0), position_at(corner, offset, 1));
}
#endif

#include "../sample/schedule.glsl"
