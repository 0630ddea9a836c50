// Finds the bin of an element of DTYPE, by comparing its key with the host's thresholds. A key is
// an unsigned number of 64 bits, low word first, that sorts as the element does.
#include "numbers.glsl"

const uint NO_BIN = ~0u;

// The lowest key of each bin from `p.first_bin` on.
INPUT(1) Thresholds { KEY_TYPE data[]; } thresholds;
// The host's `Binning.summary`.
INPUT(2) Summary { uvec4 data[]; } summary;

uvec2 threshold_of(int bin) {
    uint index = p.threshold_start + uint(bin);
#if BYTES_OF(DTYPE) == 8
    return thresholds.data[index];
#else
    return uvec2(thresholds.data[index], 0u);
#endif
}

uvec2 key_of(uvec2 bits) {
    const bool is_wide = BYTES_OF(DTYPE) == 8;
    const uint top = 1u << ((BITS_OF(DTYPE) - 1) & 31);
    const uvec2 sign_bit = is_wide ? uvec2(0u, top) : uvec2(top, 0u);
    const uvec2 all_bits = is_wide ? uvec2(~0u) : uvec2(top | (top - 1u), 0u);
    if (IS_FLOAT(DTYPE)) return bits ^ ((bits & sign_bit) == sign_bit ? all_bits : sign_bit);
    return IS_SIGNED_INTEGER(DTYPE) ? bits ^ sign_bit : bits;
}

bool is_below(uvec2 key, uvec2 other) {
    return BYTES_OF(DTYPE) == 8 && key.y != other.y ? key.y < other.y : key.x < other.x;
}

// Only an estimate needs this, so it may be anything for an extreme value.
float rough_value(uvec2 bits) {
    if (BYTES_OF(DTYPE) < 8) return to_float(DTYPE, bits.x);
    // With a signed low word, a small negative number is not the difference of two large ones.
    vec2 words = vec2(ivec2(bits.x, bits.y + (bits.x >> 31)));
    if (DTYPE != FLOAT64) return words.y * 4294967296.0 + words.x;
    // The exponents' biases differ by 896.
    uint magnitude = max(bits.y & ~SIGN_BIT, 896u << 20) - (896u << 20);
    return uintBitsToFloat((magnitude << 3) | (bits.x >> 29) | (bits.y & SIGN_BIT));
}

struct Binning {
    uvec2 lowest;
    uvec2 highest;
    // The last bin to search. It may be the one after this launch's, or negative if there is none.
    int last;
    float origin;
    float scale;
};

Binning load_binning() {
    uvec4 head = summary.data[0];
    vec2 line = uintBitsToFloat(summary.data[1].xy);
    int last = min(int(head.z) - int(p.first_bin), int(p.bin_count));
    return Binning(threshold_of(0), head.xy, last, line.x, line.y);
}

// Counted from `p.first_bin`.
uint bin_of(Binning binning, uvec2 bits) {
    uvec2 key = key_of(bits);
    float place = (rough_value(bits) - binning.origin) * binning.scale;
    // Clamped by its bits, which a NaN does not escape.
    place = intBitsToFloat(clamp(floatBitsToInt(place), 0, floatBitsToInt(1e9)));
    int last = max(binning.last, 0), guess = clamp(int(place) - int(p.first_bin), 0, last);
    bool is_earlier = is_below(key, threshold_of(guess));
    bool is_later = !is_below(key, threshold_of(min(guess + 1, last)));
    bool is_outside = is_below(key, binning.lowest) || is_below(binning.highest, key);
    if (is_outside || binning.last < 0) return NO_BIN;

    // A wrong guess is seldom more than one bin out, so the bisection starts beside it.
    int low = is_earlier ? 0 : min(guess + int(is_later), last);
    int high = is_later ? last : guess - int(is_earlier);
    int probe = is_earlier ? high : low + 1;
    while (low < high) {
        bool is_before = is_below(key, threshold_of(probe));
        high = is_before ? probe - 1 : high;
        low = is_before ? low : probe;
        probe = (low + high + 1) >> 1;
    }
    return uint(low) < p.bin_count ? uint(low) : NO_BIN;
}
