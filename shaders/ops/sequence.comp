#version 310 es
// Stores start + i * step as element i. If EXACT, those are integers modulo 2^64. Otherwise they are
// float64, whose product and sum are rounded as the host's are, so that the values are NumPy's.
#include "common.glsl"
#include "wide.glsl"

layout(local_size_x = GROUP_SIZE) in;

PARAMETERS {
    // The indices of the binding's first element, and of the whole sequence's last.
    uint first, last;
    // Those to write in this binding.
    uint bytes;
    uint first_group;
} p;

INPUT(0) Terms { uvec2 start, stride, last_bits; } terms;
OUTPUT(1) Result { uint words[]; };

// A shift whose lowest bit also says whether any that were dropped were set, for rounding.
uvec2 shift_right_sticky(uvec2 a, int count) {
    return shift_right(a, count) | uvec2((a & low_ones(count)) != uvec2(0u), 0u);
}

Number as_float64(Number number) {
    return decode(FLOAT64, encode_float(FLOAT64, number));
}

Number float64_product(Number a, uint n) {
    uvec2 low, high;
    umulExtended(a.mantissa.x, n, low.y, low.x);
    umulExtended(a.mantissa.y, n, high.y, high.x);
    // The product is `upper` * 2^32 + `low.x`, and may have up to 85 bits.
    uvec2 upper = plus(high, uvec2(low.y, 0u));
    int excess = max(top_bit(upper) - 30, 0);
    a.mantissa = shift_left(upper, 32 - excess) | shift_right_sticky(uvec2(low.x, 0u), excess);
    a.exponent += excess;
    return as_float64(a);
}

// The mantissa in two's complement, as a multiple of 2^exponent.
uvec2 aligned(Number a, int exponent) {
    int shift = a.exponent - exponent;
    uvec2 magnitude = shift_right_sticky(shift_left(a.mantissa, max(shift, 0)), max(-shift, 0));
    return mix(magnitude, negated(magnitude), bvec2(a.is_negative));
}

Number float64_sum(Number a, Number b) {
    // What 64 bits have to spare beside a mantissa, a carry and a sign.
    const int GUARD_BITS = 9;
    int exponent = max(a.exponent, b.exponent) - GUARD_BITS;
    uvec2 sum = plus(aligned(a, exponent), aligned(b, exponent));
    bool is_negative = sum.y >= SIGN_BIT;
    uvec2 magnitude = mix(sum, negated(sum), bvec2(is_negative));
    return as_float64(Number(is_negative, false, magnitude, exponent));
}

Number floored(Number a) {
    int fraction = max(-a.exponent, 0);
    bool grows = a.is_negative && (a.mantissa & low_ones(fraction)) != uvec2(0u);
    a.mantissa = plus(shift_right(a.mantissa, fraction), uvec2(grows, 0u));
    a.exponent += fraction;
    return a;
}

uvec2 element(uint i) {
#if EXACT
    uvec2 product;
    umulExtended(terms.stride.x, i, product.y, product.x);
    product.y += terms.stride.y * i;
    uvec2 bits = plus(terms.start, product) & low_ones(BITS_OF(DTYPE));
#else
    Number product = float64_product(decode(FLOAT64, terms.stride), i);
    Number value = float64_sum(decode(FLOAT64, terms.start), product);
#if IS_FLOAT(DTYPE)
    uvec2 bits = encode_float(DTYPE, value);
#else
    uvec2 bits = encode_integer(DTYPE, floored(value), true);
#endif
#endif
    return mix(bits, terms.last_bits, bvec2(i == p.last));
}

uint word_at(uint word) {
#if BYTES_OF(DTYPE) == 8
    uvec2 bits = element(p.first + word / 2u);
    return mix(bits.x, bits.y, word % 2u == 1u);
#else
    const uint LANES = uint(4 / BYTES_OF(DTYPE));
    uint bits = 0u;
    for (uint lane = 0u; lane < LANES; ++lane) {
        bits |= element(p.first + word * LANES + lane).x << (lane * uint(BITS_OF(DTYPE)));
    }
    return bits;
#endif
}

void main() {
    uint word = GROUP_INDEX * uint(GROUP_SIZE * TURNS) + gl_LocalInvocationID.x;
    uint stop = min(word + uint(GROUP_SIZE * TURNS), (p.bytes + 3u) / 4u);
    for (; word < stop; word += uint(GROUP_SIZE)) {
        uint bits = word_at(word), owned = p.bytes - 4u * word;
        if (owned >= 4u) {
            words[word] = bits;
        } else {
            uint mask = (1u << 8u * owned) - 1u;
            atomicAnd(words[word], ~mask);
            atomicOr(words[word], bits & mask);
        }
    }
}
