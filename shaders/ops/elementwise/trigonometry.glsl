// The trigonometric functions and their inverses.
#ifndef ELEMENTWISE_TRIGONOMETRY_GLSL
#define ELEMENTWISE_TRIGONOMETRY_GLSL

#include "specials.glsl"

// The fraction of 2^power / (2 pi) in 96 bits, highest first, for a power from -32 to 127.
uvec3 turns_of_two_to(int power) {
    // The bits of 1 / (2 pi), from 32 places before the point.
    const uvec4 HEAD = uvec4(0u, 0x28be60dbu, 0x9391054au, 0x7f09d5f4u);
    const uvec4 TAIL = uvec4(0x7d4d3770u, 0x36d8a566u, 0x4f10e410u, 0x7f9458eau);
    uvec4 words = mix(HEAD, uvec4(HEAD.yzw, TAIL.x), bvec4(power >= 0));
    words = mix(words, uvec4(HEAD.zw, TAIL.xy), bvec4(power >= 32));
    words = mix(words, uvec4(HEAD.w, TAIL.xyz), bvec4(power >= 64));
    words = mix(words, TAIL, bvec4(power >= 96));
    return (words.xyz << (power & 31)) | (words.yzw >> 1 >> (~power & 31));
}

// abs(x) is so many quarter turns, modulo 4, and an angle within pi / 4 with this sine and cosine.
struct Turn {
    uint quarters;
    float sine, cosine;
};

// Payne and Hanek's reduction: whole turns overflow, so the size of x costs no accuracy.
Turn turn_of(float x) {
    uint magnitude = magnitude_bits(x), mantissa = (magnitude & 0x7fffffu) | 0x800000u;
    uvec3 highs, lows;
    umulExtended(uvec3(mantissa), turns_of_two_to(int(magnitude >> 23) - 150), highs, lows);
    uint low = lows.y + highs.z, high = lows.x + highs.y + uint(low < lows.y);

    // What is left of the nearest quarter is a signed number of 62 bits.
    uint flip = uint(int(high << 2) >> 31);
    float rest = float((high ^ flip) & 0x1fffffffu) * 4294967296.0 + float(low ^ flip);
    bool is_reduced = magnitude <= floatBitsToUint(0.785398163);
    float angle = mix(with_sign_bit(rest * 3.40612158e-19, flip != 0u), abs(x), is_reduced);

    // Taylor's series.
    float t = angle * angle;
    vec2 tail = -1.0 / vec2(5040.0, 720.0) + t * (1.0 / vec2(362880.0, 40320.0));
    tail = t * (-1.0 / vec2(6.0, 2.0) + t * (1.0 / vec2(120.0, 24.0) + t * tail));
    uint quarters = mix((high + 0x20000000u) >> 30, 0u, is_reduced);
    return Turn(quarters, angle + angle * tail.x, 1.0 + tail.y);
}

// NaN unless x is finite.
float signed_for(float x, float value, bool is_negated) {
    float result = with_sign_bit(value, has_sign_bit(value) != is_negated);
    return or_nan(result, magnitude_bits(x) >= INFINITY_BITS);
}

float pointwise_sin(float x) {
    Turn turn = turn_of(x);
    float value = mix(turn.sine, turn.cosine, (turn.quarters & 1u) != 0u);
    return signed_for(x, value, (turn.quarters >= 2u) != has_sign_bit(x));
}

float pointwise_cos(float x) {
    Turn turn = turn_of(x);
    float value = mix(turn.cosine, turn.sine, (turn.quarters & 1u) != 0u);
    return signed_for(x, value, ((turn.quarters + 1u) & 2u) != 0u);
}

float pointwise_tan(float x) {
    Turn turn = turn_of(x);
    bool is_odd = (turn.quarters & 1u) != 0u;
    float value = mix(turn.sine, turn.cosine, is_odd) / mix(turn.cosine, turn.sine, is_odd);
    return signed_for(x, value, is_odd != has_sign_bit(x));
}

// The angle of the point (x, y), from the ratio of its shorter side to its longer.
float angle_of(float y, float x, float ratio) {
    // A least-squares fit to the arctangent from 0 to 1.
    float t = ratio * ratio;
    float tail = -0.0764786209 + t * (0.0442921597 + t * (-0.0170074093 + t * 0.00307529986));
    tail = -0.333332339 + t * (0.199954708 + t * (-0.142238369 + t * (0.10713275 + t * tail)));
    float angle = ratio + ratio * t * tail;
    angle = mix(angle, 1.57079633 - angle, magnitude_bits(y) > magnitude_bits(x));
    return with_sign_of(mix(angle, 3.14159265 - angle, has_sign_bit(x)), y);
}

float pointwise_atan2(float y, float x) {
    Sides sides = sides_of(x, y);
    float ratio = sides.smaller / max(sides.larger, 1.0);
    ratio = mix(ratio, 0.0, is_either_infinity(x) != is_either_infinity(y));
    return or_nan(angle_of(y, x, ratio), has_nan(x, y));
}

// As atan2, where the longer side is of ordinary size.
float ordinary_angle_of(float y, float x) {
    return angle_of(y, x, min(abs(x), abs(y)) / max(abs(x), abs(y)));
}

float pointwise_atan(float x) {
    return or_nan(ordinary_angle_of(with_sign_of(min(abs(x), 1e30), x), 1.0), is_nan(x));
}

// sqrt(1 - x^2)
float other_side_of(float x) {
    return sqrt(sealed(1.0 - abs(x)) * (1.0 + abs(x)));
}

float pointwise_asin(float x) {
    return or_nan(ordinary_angle_of(x, other_side_of(x)), magnitude_bits(x) > BITS_OF_ONE);
}

float pointwise_acos(float x) {
    return or_nan(ordinary_angle_of(other_side_of(x), x), magnitude_bits(x) > BITS_OF_ONE);
}

#endif
