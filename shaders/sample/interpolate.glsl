// Linear interpolation at a position with WEIGHT_BITS of fraction. With none, it is nearest.
const uint ONE = 1u << WEIGHT_BITS;

Window window_at(ivec2 whole, uvec2 fraction) {
    return Window(whole, 1 + ivec2(notEqual(fraction, uvec2(0))), uvec2(ONE), fraction);
}

// From positions with 32 bits of fraction, which have had half of a weight's last bit added.
Window window_at_fixed(uvec2 x, uvec2 y) {
    return window_at(ivec2(x.y, y.y), uvec2(x.x, y.x) >> 1 >> (31 - WEIGHT_BITS));
}

// A fraction from 0 to 1 as the nearest number of steps, from 0 to ONE.
uint steps_in(float fraction) {
    // Adding 2^23 leaves them in the low bits, sooner than a conversion does.
    return floatBitsToUint(fraction * float(ONE) + 8388608.0) - floatBitsToUint(8388608.0);
}

uvec2 weights_of(Window window, ivec2 tap) {
#ifdef THREE_TAPS
    // The position may be anywhere among three taps.
    return uvec2(max(int(ONE) - abs(ivec2(window.phase) - tap * int(ONE)), 0));
#else
    return mix(window.phase, ONE - window.phase, equal(tap, ivec2(0)));
#endif
}
