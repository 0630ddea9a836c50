// What the GLSL of every expression may use. An element is its bits, in a uvec2 whose second word
// is zero unless it has 64. Functions for expressions choose with mix: a branch must be declared
// to the host (see its `Apply.branches`).
#ifndef EXPR_GLSL
#define EXPR_GLSL

#include "quantization.glsl"

// The element of so many bytes that starts at a byte of an array of uint.
#define ELEMENT_OF_1(words, byte) uvec2(lane_of(UINT8, words[(byte) >> 2], int((byte) & 3u)), 0u)
#define ELEMENT_OF_2(words, byte) \
    uvec2(lane_of(UINT16, words[(byte) >> 2], int((byte) >> 1 & 1u)), 0u)
#define ELEMENT_OF_4(words, byte) uvec2(words[(byte) >> 2], 0u)
#define ELEMENT_OF_8(words, byte) uvec2(words[(byte) >> 2], words[((byte) >> 2) + 1u])

// The same bits, behind a zero that the driver cannot see through, since grids have one axis. It
// would otherwise merge the float arithmetic on both sides, and round differently. An XOR would be
// slower, and two in a row would cancel.
uvec2 sealed(uvec2 bits) {
    return uvec2(bits.x + gl_WorkGroupID.y, bits.y);
}

// A quantization is a pair: the bits of a scale, and a zero point.
float dequantized_by(int dtype, uvec2 bits, uvec2 quantization) {
    float real = dequantize(dtype, bits.x, uintBitsToFloat(quantization.x), int(quantization.y));
    return uintBitsToFloat(sealed(uvec2(floatBitsToUint(real), 0u)).x);
}

uint quantized_by(int dtype, float real, uvec2 quantization) {
    return quantize(dtype, real, uintBitsToFloat(quantization.x), int(quantization.y));
}

#endif
