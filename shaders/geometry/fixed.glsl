// 64-bit integers as (low, high) words. They wrap, so signed and unsigned ones share the code.
#ifndef FIXED_GLSL
#define FIXED_GLSL

uvec2 plus(uvec2 a, uvec2 b) {
    uint carry;
    uint low = uaddCarry(a.x, b.x, carry);
    return uvec2(low, a.y + b.y + carry);
}

uvec2 minus(uvec2 a, uvec2 b) {
    uint borrow;
    uint low = usubBorrow(a.x, b.x, borrow);
    return uvec2(low, a.y - b.y - borrow);
}

uvec2 times(uvec2 a, uint factor) {
    uint high, low;
    umulExtended(a.x, factor, high, low);
    return uvec2(low, high + a.y * factor);
}

#endif
