// Loads and stores at any byte, built from aligned words and vectors.
#ifndef BYTES_GLSL
#define BYTES_GLSL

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

// Ones in the first `count` bytes of a vector. Any count will do.
uvec4 first_bytes(int count) {
    uvec4 half_bits = uvec4(clamp(ivec4(count) - ivec4(0, 4, 8, 12), 0, 4)) * 4u;
    return (uvec4(1u) << half_bits << half_bits) - 1u;
}

// Ones in bytes `from` up to `to` of a vector.
uvec4 byte_mask(int from, int to) {
    return first_bytes(to) & ~first_bytes(from);
}

// The 16 bytes at byte `start` of a uvec4 array. Only bytes `from` up to `to` of them, at least
// one, are meaningful and need lie inside the array.
#define LOAD_BYTES(vectors, start, from, to) \
    shifted(vectors[((start) + uint(from)) >> 4], vectors[((start) + uint(to) - 1u) >> 4], \
            (start) & 15u)

// Atomics let other invocations write the rest of the word at the same time.
#define STORE_WORD(word, value, mask) \
    if ((mask) == ~0u) { \
        word = (value); \
    } else if ((mask) != 0u) { \
        atomicAnd(word, ~(mask)); \
        atomicOr(word, (value) & (mask)); \
    }

#define STORE_WORDS(vector, value, mask) \
    STORE_WORD(vector.x, value.x, mask.x) \
    STORE_WORD(vector.y, value.y, mask.y) \
    STORE_WORD(vector.z, value.z, mask.z) \
    STORE_WORD(vector.w, value.w, mask.w)

// Write bytes `from` up to `to` of a uvec4 in a buffer, and no others.
#define STORE_BYTES(vector, value, from, to) \
    if ((from) <= 0 && (to) >= 16) { \
        vector = value; \
    } else { \
        uvec4 owned_bytes = byte_mask(from, to); \
        STORE_WORDS(vector, value, owned_bytes) \
    }

#endif
