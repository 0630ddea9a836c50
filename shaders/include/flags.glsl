// A bit for each byte of a vector that is not zero.
uint flags_of(uvec4 bytes) {
    uvec4 tops = (((bytes & 0x7f7f7f7fu) + 0x7f7f7f7fu) | bytes) & 0x80808080u;
    // The product gathers the four top bits in the highest nibble.
    uvec4 nibbles = (tops * 0x00204081u) >> 28;
    return nibbles.x | nibbles.y << 4 | nibbles.z << 8 | nibbles.w << 12;
}
