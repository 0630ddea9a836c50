// What the GLSL of every expression may use. An element is its bits, in a uvec2 whose second word
// is zero unless it has 64. Functions for expressions choose with mix: a branch must be declared
// to the host (see its `Apply.branches`).
#ifndef EXPR_GLSL
#define EXPR_GLSL

#include "quantization.glsl"
#include "sealed.glsl"

// The element of so many bytes that starts at a byte of an array of uint.
#define ELEMENT_OF_1(words, byte) uvec2(lane_of(UINT8, words[(byte) >> 2], int((byte) & 3u)), 0u)
#define ELEMENT_OF_2(words, byte) \
    uvec2(lane_of(UINT16, words[(byte) >> 2], int((byte) >> 1 & 1u)), 0u)
#define ELEMENT_OF_4(words, byte) uvec2(words[(byte) >> 2], 0u)
#define ELEMENT_OF_8(words, byte) uvec2(words[(byte) >> 2], words[((byte) >> 2) + 1u])

// A quantization is a pair: the bits of a scale, and a zero point.
float dequantized_by(int dtype, uvec2 bits, uvec2 quantization) {
    float real = dequantize(dtype, bits.x, uintBitsToFloat(quantization.x), int(quantization.y));
    return sealed(real);
}

uint quantized_by(int dtype, float real, uvec2 quantization) {
    return quantize(dtype, real, uintBitsToFloat(quantization.x), int(quantization.y));
}

#endif
