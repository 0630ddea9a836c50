#version 310 es
// Turns float32 matrices, which may hold anything, into those that warp.comp reads: one for each
// workgroup. The host's `_exactly_fixed` does the same with exact numbers.
#include "common.glsl"
#include "floats.glsl"
#include "../sample/fixed.glsl"

layout(local_size_x = 1) in;

PARAMETERS {
    vec2 output_size;
    float longest_source_side, singular, huge;
    // Where the first matrix is in each binding.
    uint first, first_entry, first_group;
} p;

INPUT(0) Given { uint given[]; };
OUTPUT(1) Fixed { uvec2 entries[]; };

// The nearest integer to value * 2^bits, which must fit.
uvec2 to_fixed(float value, int bits) {
    int exponent;
    uint mantissa = mantissa_of(value, exponent);
    int up = clamp(exponent - 150 + bits, -25, 39);
    uvec2 magnitude;
    if (up <= 0) magnitude = uvec2((2u * mantissa >> -up) + 1u >> 1, 0);
    else if (up < 32) magnitude = uvec2(mantissa << up, mantissa >> (32 - up));
    else magnitude = uvec2(0, mantissa << (up - 32));
    return value < 0.0 ? minus(uvec2(0), magnitude) : magnitude;
}

// The power of two at or below a positive value.
int exponent_of(float value) {
    return int(floatBitsToUint(value) >> 23) - 127;
}

// Gives false for an entry that is huge or no number. Each vector of `rows` is a row.
bool load(out mat3 rows) {
    rows = mat3(1);
    uint largest = ROWS == 2 ? floatBitsToUint(1.0) : 0u;
    for (int i = 0; i < 3 * ROWS; i++) {
        uint bits = given[p.first + GROUP_INDEX * uint(3 * ROWS) + uint(i)];
        rows[i / 3][i % 3] = uintBitsToFloat(bits);
        largest = max(largest, bits & ~SIGN_BIT);
    }
    if (largest >= floatBitsToUint(p.huge)) return false;
    // The scale means nothing, and this one lets no product overflow.
    rows *= uintBitsToFloat(uint(127 - exponent_of(uintBitsToFloat(largest))) << 23);
    return true;
}

// Gives false if there is no such matrix.
bool prepare(out mat3 rows, out int bits) {
    if (!load(rows)) return false;
    mat3 cofactors =
        mat3(cross(rows[1], rows[2]), cross(rows[2], rows[0]), cross(rows[0], rows[1]));
    vec3 a = abs(rows[1]), b = abs(rows[2]);
    float products = dot(abs(rows[0]), a.yzx * b.zxy + a.zxy * b.yzx);
    if (abs(dot(rows[0], cofactors[0])) <= p.singular * products) return false;
    // The inverse, but for its scale.
    if (INVERSE == 0) rows = transpose(cofactors);

    // The most that each homogeneous coordinate reaches over the output.
    vec3 reach = vec3(p.output_size, 1) * mat3(abs(rows[0]), abs(rows[1]), abs(rows[2]));
#if PERSPECTIVE
    bits = 60 - exponent_of(max(reach.x, reach.y) + reach.z * p.longest_source_side);
#else
    if (max(reach.x, reach.y) >= float(FAR_PIXELS) * reach.z) return false;
    if (rows[2].z < 0.0) rows = -rows;
    for (int i = 0; i < 9; i++) rows[i / 3][i % 3] = divide_exactly(rows[i / 3][i % 3], reach.z);
    bits = 32;
#endif
    return true;
}

void main() {
    const float FAR = float(FAR_PIXELS);
    mat3 rows;
    int bits;
    if (!prepare(rows, bits)) {
        rows = mat3(0, 0, -FAR, 0, 0, -FAR, 0, 0, 1);
        bits = 32;
    }
    uint start = p.first_entry + 9u * GROUP_INDEX;
    for (int i = 0; i < 9; i++) entries[start + uint(i)] = to_fixed(rows[i / 3][i % 3], bits);
}
