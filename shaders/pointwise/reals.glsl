// The operands and the result of a formula as real numbers, whatever their dtype and quantization.
#ifndef REALS_GLSL
#define REALS_GLSL

#include "quantization.glsl"
#include "schedule.glsl"

float real_of(Stream stream, uvec2 bits, Stream quantization, uvec2 scale_and_zero) {
#if QUANTIZED
    if (quantization.access != ABSENT) {
        float scale = uintBitsToFloat(scale_and_zero.x);
        float real = dequantize(stream.dtype, bits.x, scale, int(scale_and_zero.y));
        // A driver that fused this product into the formula would change the result's ties.
        return uintBitsToFloat(floatBitsToUint(real) ^ p.zero);
    }
#endif
    return to_float(stream.dtype, bits.x);
}

float real_x(Operands at) {
    return real_of(X, at.x, X_QUANTIZATION, at.x_quantization);
}

float real_y(Operands at) {
    return real_of(Y, at.y, Y_QUANTIZATION, at.y_quantization);
}

uvec2 stored(float real, Operands at) {
#if QUANTIZED && !IS_FLOAT(RESULT_DTYPE)
    float scale = uintBitsToFloat(at.result_quantization.x);
    return uvec2(quantize(RESULT_DTYPE, real, scale, int(at.result_quantization.y)), 0u);
#else
    return uvec2(from_float(RESULT_DTYPE, real), 0u);
#endif
}

#endif
