#version 310 es
// The constants are a range of `order_of`, and the results inside and outside it: as stored, or as
// real numbers for a quantised tensor.
#include "common.glsl"
#include "formulas/order.glsl"
#include "reals.glsl"

uint choose(uint order) {
    return order - p.constants.x <= p.constants.y - p.constants.x ? p.constants.z : p.constants.w;
}

uvec2 formula(Operands at) {
#if QUANTIZED
    return stored(uintBitsToFloat(choose(order_of(FLOAT32, floatBitsToUint(real_x(at))))), at);
#else
    return uvec2(choose(order_of(X.dtype, at.x.x)), 0u);
#endif
}
