// Whether two boxes' intersection over union exceeds a limit, just as if each step were rounded to
// float32 by itself. Drivers divide loosely, so nothing here divides.
#include "sealed.glsl"

float area_of(vec2 sides) {
    return sealed(sides.x * sides.y);
}

// A rounded quotient exceeds a float if the exact one is past halfway to the next float. The first
// two are positive and finite. `limit` is the bits of a float with no sign.
bool quotient_exceeds(float dividend, float divisor, uint limit) {
    int exponent, divisor_exponent, limit_exponent = max(int(limit >> 23), 1);
    uint top = mantissa_of(dividend, exponent), bottom = mantissa_of(divisor, divisor_exponent);
    uint halfway = 2u * (limit - (uint(limit_exponent - 1) << 23)) + 1u;
    int spare = 24 - findMSB(halfway);
    uint high, low;
    umulExtended(halfway << spare, bottom, high, low);
    // The product has 48 or 49 bits and `top` has 24, so any other shift decides as these do.
    int shift = clamp(exponent - divisor_exponent - limit_exponent + spare + 151, 23, 26);
    // A tie goes to the even float.
    uint top_high = top >> (32 - shift), top_low = top << shift | limit & 1u;
    return top_high == high ? top_low > low : top_high > high;
}

bool ratio_exceeds(float common_area, float union_area, uint limit) {
    // Where boxes intersect, neither is upside down. So the quotient is NaN, zero or positive.
    uint union_bits = magnitude_bits(union_area);
    bool is_number = union_bits != 0u && union_bits <= INFINITY_BITS;
    bool is_positive = magnitude_bits(common_area) != 0u && union_bits < INFINITY_BITS;
    bool is_above = is_positive && quotient_exceeds(common_area, union_area, limit & ~SIGN_BIT);
    return is_number && (is_above || limit > SIGN_BIT);
}

// `areas` is the sum of theirs.
bool iou_exceeds(vec4 a, vec4 b, float areas, uint limit) {
    float common_area = area_of(max(min(a.zw, b.zw) - max(a.xy, b.xy), 0.0));
    float union_area = sealed(areas) - common_area;
    // This settles most pairs. Rounding cannot take the product past a float that exceeds it.
    bool is_below = common_area < uintBitsToFloat(limit) * abs(union_area);
    return !is_below && ratio_exceeds(common_area, union_area, limit);
}
