// 64-bit integers as (low, high) words. They wrap, so signed and unsigned ones share the code.
#ifndef FIXED_GLSL
#define FIXED_GLSL

uvec2 plus(uvec2 a, uvec2 b) {
    return a + b + uvec2(0, a.x + b.x < a.x);
}

uvec2 minus(uvec2 a, uvec2 b) {
    return a - b - uvec2(0, a.x < b.x);
}

uvec2 times(uvec2 a, uint factor) {
    uint high, low;
    umulExtended(a.x, factor, high, low);
    return uvec2(low, high + a.y * factor);
}

#endif
