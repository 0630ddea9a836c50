#version 310 es
// y is a table with an entry for each value of x, from the lowest up. One that is too large for a
// binding comes IN_PARTS: the constants are a part's first entry and its length, and x's other
// values give zero.
#include "common.glsl"
#include "numbers.glsl"
#include "schedule.glsl"

uvec2 formula(Operands at) {
    uint index = uint(integer_of(X.dtype, at.x.x) - lowest_of(X.dtype));
#if IN_PARTS
    index -= p.constants.x;
    if (index >= p.constants.y) return uvec2(0u);
#endif
    return element_at(Y, Y.place.x + index * uint(BYTES_OF(Y.dtype)), 0u);
}
