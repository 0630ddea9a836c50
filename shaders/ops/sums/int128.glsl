// 128-bit integers in two's complement, lowest word first.

// Where the host has shown that 64 bits are enough, this lets a driver drop all work on the rest.
uvec4 narrowed(uvec4 value) {
    return FITS_64_BITS != 0 ? uvec4(value.xy, ivec2(int(value.y) >> 31)) : value;
}

uvec4 wide_of(int dtype, uint bits) {
    int value = integer_of(dtype, bits);
    return uvec4(value, ivec3(IS_SIGNED_INTEGER(dtype) ? value >> 31 : 0));
}

bool is_negative(uvec4 value) {
    return int(narrowed(value).w) < 0;
}

// NVIDIA's OpenGL ES compiler refuses the vector forms of uaddCarry and umulExtended.

uint add_with_carry(uint a, uint b, inout uint carry) {
    uint first, second;
    uint sum = uaddCarry(uaddCarry(a, b, first), carry, second);
    carry = first + second;
    return sum;
}

uint multiply_with_carry(uint a, uint b, inout uint carry) {
    uint high, low, overflow;
    umulExtended(a, b, high, low);
    low = uaddCarry(low, carry, overflow);
    carry = high + overflow;
    return low;
}

uvec4 wide_add(uvec4 a, uvec4 b) {
    uint carry = 0u;
    a.x = add_with_carry(a.x, b.x, carry);
    a.y = add_with_carry(a.y, b.y, carry);
    a.z = add_with_carry(a.z, b.z, carry);
    return uvec4(a.xyz, a.w + b.w + carry);
}

uvec4 wide_subtract(uvec4 a, uvec4 b) {
    return ~wide_add(~a, b);
}

uvec4 wide_multiply(uvec4 a, uint b) {
    uint carry = 0u;
    a.x = multiply_with_carry(a.x, b, carry);
    a.y = multiply_with_carry(a.y, b, carry);
    a.z = multiply_with_carry(a.z, b, carry);
    return uvec4(a.xyz, a.w * b + carry);
}

uvec4 wide_multiply(uvec4 a, int b) {
    return wide_subtract(wide_multiply(a, uint(b)), uvec4(0u, a.xyz) & uint(b >> 31));
}

// Of a value that is not negative.
float wide_estimate(uvec4 value) {
    const float WORD = 4294967296.0;
    vec4 words = FITS_64_BITS != 0 ? vec4(value.xy, 0.0, 0.0) : vec4(value);
    return ((words.w * WORD + words.z) * WORD + words.y) * WORD + words.x;
}

// Each division takes values that are not negative, rounds down and saturates. The first two take
// 64 bits only.

// By 2^shift, for a shift from 1 to 32.
uint shift_divide(uvec4 dividend, int shift) {
    uvec2 shifted = dividend.xy >> (shift - 1) >> 1;
    return shifted.y == 0u ? dividend.y << (32 - shift) | shifted.x : ~0u;
}

// Long division in 16-bit digits, by a divisor of at most 2^15 whose `by` is as for `divide`.
uint short_divide(uvec4 dividend, uint divisor, uvec2 by) {
    uint head = dividend.y << 16 | dividend.x >> 16, high = divide(head, by);
    uint low = divide((head - high * divisor) << 16 | (dividend.x & 0xffffu), by);
    return dividend.y < divisor ? high << 16 | low : ~0u;
}

uint wide_divide(uvec4 dividend, uvec4 divisor) {
    uvec4 head = uvec4(narrowed(dividend).yzw, 0u);
    if (!is_negative(wide_subtract(head, divisor))) return ~0u;
    // Each guess errs low, by under 2^-17 of what is left, so two leave at most one divisor.
    float reciprocal = (1.0 - 1.0 / 262144.0) / wide_estimate(divisor);
    uint quotient = 0u;
    FOR_UNROLLED(round, 2) {
        uint guess = uint(wide_estimate(dividend) * reciprocal);
        quotient += guess;
        dividend = wide_subtract(dividend, wide_multiply(divisor, guess));
    }
    return quotient + uint(!is_negative(wide_subtract(dividend, divisor)));
}
