// Elements as real numbers and back. A quantization is the bits of a scale, and a zero point.
#ifndef POINTWISE_REALS_GLSL
#define POINTWISE_REALS_GLSL

#include "quantization.glsl"

// The same bits, behind a zero that the driver cannot see through, since grids have one axis. It
// would otherwise merge the float arithmetic on both sides, and round differently. An XOR would be
// slower, and two in a row would cancel.
uvec2 sealed(uvec2 bits) {
    return uvec2(bits.x + gl_WorkGroupID.y, bits.y);
}

float dequantized_by(int dtype, uvec2 bits, uvec2 quantization) {
    float real = dequantize(dtype, bits.x, uintBitsToFloat(quantization.x), int(quantization.y));
    return uintBitsToFloat(sealed(uvec2(floatBitsToUint(real), 0u)).x);
}

uint quantized_by(int dtype, float real, uvec2 quantization) {
    return quantize(dtype, real, uintBitsToFloat(quantization.x), int(quantization.y));
}

#endif
