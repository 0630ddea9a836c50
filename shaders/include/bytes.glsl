// Loads and stores at any byte, built from aligned words and vectors.
#ifndef BYTES_GLSL
#define BYTES_GLSL

// NVIDIA's compiler makes one instruction of this, but two of a shift and a mask.
uint byte_of(uint word, int n) {
    return bitfieldExtract(word, 8 * n, 8);
}

// The word that starts `shift` bits into the pair `low`, `high`.
uint spliced(uint low, uint high, uint shift) {
    // A shift by 32 is undefined, but this multiplier wraps to zero there.
    return (low >> shift) + high * (2u << (31u - shift));
}

// The 16 bytes that start `skip` bytes (0 to 15) into the pair `low`, `high`.
uvec4 shifted(uvec4 low, uvec4 high, uint skip) {
    bool two_words = (skip & 8u) != 0u, one_word = (skip & 4u) != 0u;
    uvec4 head = two_words ? uvec4(low.zw, high.xy) : low;
    uvec2 tail = two_words ? high.zw : high.xy;
    uvec4 words = one_word ? uvec4(head.yzw, tail.x) : head;
    uint last = one_word ? tail.y : tail.x;
    uint bits = (skip & 3u) * 8u;
    // A shift by 32 is undefined, but this multiplier wraps to zero there.
    return (words >> bits) + uvec4(words.yzw, last) * (2u << (31u - bits));
}

// Ones in the bytes of a vector whose bits are set in `flags`.
uvec4 flagged_bytes(uint flags) {
    uvec4 nibbles = (uvec4(flags) >> uvec4(0u, 4u, 8u, 12u)) & 15u;
    // The first product moves each bit of a nibble to the bottom of its own byte.
    return (nibbles * 0x00204081u & 0x01010101u) * 255u;
}

uint first_flags(int count) {
    return (1u << clamp(count, 0, 16)) - 1u;
}

// Ones in the first `count` bytes of a vector. Any count will do.
uvec4 first_bytes(int count) {
    return flagged_bytes(first_flags(count));
}

// Ones in bytes `from` up to `to` of a vector.
uvec4 byte_mask(int from, int to) {
    return flagged_bytes(first_flags(to) & ~first_flags(from));
}

// The 16 bytes at byte `start` of a uvec4 array. Only bytes `from` up to `to` of them, at least
// one, are meaningful and need lie inside the array.
#define LOAD_BYTES(vectors, start, from, to) \
    shifted(vectors[((start) + uint(from)) >> 4], vectors[((start) + uint(to) - 1u) >> 4], \
            (start) & 15u)

// Atomics let other invocations write the rest of the word at the same time.
#define MERGE_WORD(word, value, mask) \
    atomicAnd(word, ~(mask)); \
    atomicOr(word, (value) & (mask));

#define STORE_WORD(word, value, mask) \
    if ((mask) == ~0u) { \
        word = (value); \
    } else if ((mask) != 0u) { \
        MERGE_WORD(word, value, mask) \
    }

#define STORE_WORDS(vector, value, mask) \
    STORE_WORD(vector.x, value.x, mask.x) \
    STORE_WORD(vector.y, value.y, mask.y) \
    STORE_WORD(vector.z, value.z, mask.z) \
    STORE_WORD(vector.w, value.w, mask.w)

// Write the words of a uvec4 in a buffer that lie wholly within bytes `from` up to `to`.
#define STORE_WHOLE_WORDS(vector, value, from, to) \
    if ((from) <= 0 && (to) >= 16) { \
        vector = value; \
    } else { \
        if ((from) <= 0 && (to) >= 4) vector.x = value.x; \
        if ((from) <= 4 && (to) >= 8) vector.y = value.y; \
        if ((from) <= 8 && (to) >= 12) vector.z = value.z; \
        if ((from) <= 12 && (to) >= 16) vector.w = value.w; \
    }

// A flag for each byte from `from` up to `to` that STORE_WHOLE_WORDS leaves out.
uint stray_bytes(int from, int to) {
    uint whole = first_flags(to & ~3) & ~first_flags((from + 3) & ~3);
    return first_flags(to) & ~first_flags(from) & ~whole;
}

// Indexing a local vector with a variable would send it through memory.
uint word_of(uvec4 value, int index) {
    uvec2 pair = index < 2 ? value.xy : value.zw;
    return (index & 1) == 0 ? pair.x : pair.y;
}

// The GLES compiler of NVIDIA crashes on an atomic whose component is chosen at run time.
#ifdef VULKAN
#define MERGE_COMPONENT(vector, index, value, mask) MERGE_WORD(vector[index], value, mask)
#else
#define MERGE_COMPONENT(vector, index, value, mask) \
    if (index == 0) { MERGE_WORD(vector.x, value, mask) } \
    if (index == 1) { MERGE_WORD(vector.y, value, mask) } \
    if (index == 2) { MERGE_WORD(vector.z, value, mask) } \
    if (index == 3) { MERGE_WORD(vector.w, value, mask) }
#endif

// Write bytes `from` up to `to` of a uvec4 in a buffer, and no others.
#define STORE_BYTES(vector, value, from, to) { \
    STORE_WHOLE_WORDS(vector, value, from, to) \
    uint strays = (from) <= 0 && (to) >= 16 ? 0u : stray_bytes(from, to); \
    while (strays != 0u) { \
        int stray_word = findLSB(strays) >> 2; \
        uint stray_mask = flagged_bytes(strays >> 4 * stray_word).x; \
        MERGE_COMPONENT(vector, stray_word, word_of(value, stray_word), stray_mask) \
        strays &= ~15u << 4 * stray_word; \
    } \
}

#endif
