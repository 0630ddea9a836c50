// Reads an index of any integer dtype from `indices`, a buffer of `uint data[]`.
// Defines: INDEX_BYTES, INDEX_SIGNED and INDEX_MODE.

#define MODE_FILL 0
#define MODE_CLIP 1
#define MODE_WRAP 2

// The index at a byte offset, extended to 64 bits, low word first.
uvec2 wide_index(uint offset) {
    uint word = indices.data[offset >> 2];
#if INDEX_BYTES == 8
    return uvec2(word, indices.data[(offset >> 2) + 1u]);
#else
    const uint spare = uint(32 - 8 * INDEX_BYTES);
    uint raised = INDEX_BYTES == 4 ? word : word << (spare - (offset & 3u) * 8u);
    if (INDEX_SIGNED == 0) return uvec2(raised >> spare, 0u);
    return uvec2(int(raised) >> spare, int(raised) >> 31);
#endif
}

uint wide_remainder(uvec2 value, uint modulus) {
    if (value.y == 0u) return value.x % modulus;
    uint remainder = value.y % modulus;
    for (int bit = 31; bit >= 0; --bit) {
        bool overflows = remainder >= 0x80000000u;
        remainder = (remainder << 1) | ((value.x >> bit) & 1u);
        if (overflows || remainder >= modulus) remainder -= modulus;
    }
    return remainder;
}

// The position that an index names on an axis of `count`; `count` or more if it names none.
uint index_at(uint offset, uint count) {
    uvec2 index = wide_index(offset);
    bool negative = INDEX_SIGNED != 0 && int(index.y) < 0;
#if INDEX_MODE == MODE_WRAP
    // The complement of a negative index counts back from the last position.
    uint remainder = wide_remainder(negative ? ~index : index, count);
    return negative ? count - 1u - remainder : remainder;
#elif INDEX_MODE == MODE_CLIP
    return negative ? 0u : min(index.y == 0u ? index.x : ~0u, count - 1u);
#else
    // One too far back wraps around to a large number.
    uint position = negative ? index.x + count : index.x;
    return index.y == (negative ? ~0u : 0u) ? position : ~0u;
#endif
}
