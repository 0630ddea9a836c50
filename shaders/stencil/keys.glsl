// Elements of any dtype as unsigned keys in the same order. Rank filters compare keys, and so give
// the same bits on every driver, whatever it does with NaNs and subnormals.
#if REQUANTISES
#include "reals.glsl"
#endif

#define Value uint

const uint ONES = uint(PAIRED << 16 | 1);
#if PAIRED && defined(FLOAT16_ARITHMETIC)
// Makes each key of a pair a normal float16, as is any difference of two.
const uint LOWEST_KEY = 0x38003800u;
#else
const uint LOWEST_KEY = 0u;
#endif
const uint HIGHEST_KEY = LOWEST_KEY | ONES * (~0u >> (32 - BITS_OF(SOURCE)));
const uint SIGNS = ONES << (BITS_OF(SOURCE) - 1);

// Reverses the order of negative floats. It undoes itself.
uint mirror_negatives(uint bits) {
    uint all_if_negative = uint(int(bits << (32 - BITS_OF(SOURCE))) >> 31);
    return IS_FLOAT(SOURCE) ? bits ^ (all_if_negative & (SIGNS - 1u)) : bits;
}

#ifndef NANS_FIRST
#define NANS_FIRST false
#endif
// Mirrored, floats have NaNs beyond both infinities. Adding this wraps one lot round to the other.
const uint NANS_OF_A_SIGN = SOURCE == FLOAT16 ? 0x3ffu : 0x7fffffu;
const uint FLOAT_OFFSET = NANS_FIRST ? SIGNS + NANS_OF_A_SIGN : SIGNS - NANS_OF_A_SIGN;
const uint INTEGER_FLIPS = (IS_SIGNED_INTEGER(SOURCE) ? SIGNS : 0u) ^ LOWEST_KEY;

Value as_key(uint bits) {
    bits = mirror_negatives(bits);
    // An instruction takes one constant. Behind a zero, the flips join the mask that makes a pair.
    uint flips = INTEGER_FLIPS + (LOWEST_KEY != 0u ? gl_WorkGroupID.y : 0u);
    return IS_FLOAT(SOURCE) ? (bits + FLOAT_OFFSET) & HIGHEST_KEY : bits ^ flips;
}

#define tap(row, element) as_key(stored(row, element))

uint finish(Value key, int element) {
    uint bits = IS_FLOAT(SOURCE) ? (key - FLOAT_OFFSET) & HIGHEST_KEY : key ^ INTEGER_FLIPS;
    // The same, but it joins the sums that pack the results.
    if (SOURCE == UINT8) bits = key - LOWEST_KEY;
    bits = mirror_negatives(bits);
#if REQUANTISES
    return from_real(real_of(to_float(SOURCE, bits), element, 0), element);
#else
    return bits;
#endif
}

// These are macros because some drivers take very long to inline hundreds of calls.
#if PAIRED && defined(FLOAT16_ARITHMETIC)
#define lesser(a, b) packFloat2x16(min(unpackFloat2x16(a), unpackFloat2x16(b)))
#define greater(a, b) packFloat2x16(max(unpackFloat2x16(a), unpackFloat2x16(b)))
#elif PAIRED
// The bits in which the pairs differ, in the halves where a is below b. A half's difference fills
// its upper byte with its sign. A borrow between halves sways only a tie, where no bits differ.
#define SWAP_BITS(a, b) ((a ^ b) & ((a - b) >> 8))
#define lesser(a, b) (b ^ SWAP_BITS(a, b))
#define greater(a, b) (a ^ SWAP_BITS(a, b))
#else
#define lesser min
#define greater max
#endif
