#version 310 es
// Keeps the 3x3 local maxima. Of equal neighbours, the last in reading order wins.
#include "../stencil/schedule.glsl"
#include "../stencil/at.glsl"

#if COMPUTE == FLOAT32
// Floats are compared as integers, whatever a driver does with NaNs and subnormals. Both zeros
// give 0, and any NaN more than infinity, so that nothing beside it is a maximum.
#define Order int
Order order(float value) {
    int magnitude = int(magnitude_bits(value));
    bool is_negative = floatBitsToUint(value) - SIGN_BIT <= INFINITY_BITS;
    return mix(magnitude, -magnitude, is_negative);
}
#else
#define Order Value
#define order(value) (value)
#endif

#define AT(dy, dx) order(at(dy, dx))

Value formula() {
    Order before = max(max(AT(-1, -1), AT(-1, 0)), max(AT(-1, 1), AT(0, -1)));
    Order after = max(max(AT(0, 1), AT(1, -1)), max(AT(1, 0), AT(1, 1)));
    Value x = at(0, 0);
    bool is_kept = all(bvec3(order(x) >= before, order(x) > after, !is_nan(float(x))));
    return mix(Value(0), x, is_kept);
}
