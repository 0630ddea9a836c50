// `_bound` of ops/canny.py, on the bits of a float64.
uint canny_bound(uvec2 bits, bool is_squared) {
    int exponent = int(bits.y >> 20 & 0x7ffu) - 1023;
    // From 1 up to 2048, the number times 2^52 is whole and fits two words.
    uint shift = uint(clamp(exponent, 0, 10));
    uint high = (bits.y & 0xfffffu | 0x100000u) << shift | bits.x >> 1 >> (31u - shift);
    uint low = bits.x << shift, bound = high >> 20;
    if (is_squared) {
        // The square's words, from the second lowest in x.
        uvec3 square;
        uvec2 middle;
        uint unused, first, second;
        umulExtended(low, low, square.x, unused);
        umulExtended(high, high, square.z, square.y);
        umulExtended(2u * high, low, middle.y, middle.x);
        square.x = uaddCarry(square.x, middle.x, first);
        square.y = uaddCarry(square.y, middle.y + first, second);
        square.z += second;
        // Rounding to a float64 may reach the next whole number, so half its last place is added.
        int half_place = findMSB(square.z) + 11;
        uint bit = 1u << (half_place & 31);
        uaddCarry(square.x, half_place < 32 ? bit : 0u, first);
        uaddCarry(square.y, half_place < 32 ? first : bit, second);
        bound = (square.z + second) >> 8;
    }
    bool is_nan = exponent == 1024 && (bits.y << 12 | bits.x) != 0u;
    bool is_small = exponent < 0 || (bits.y >= 0x80000000u && !is_nan);
    return is_small ? 0u : exponent <= 10 ? bound : is_squared ? 2048u * 2048u : 2048u;
}
