// Requantises or dequantises one element on its way from SOURCE_DTYPE to TARGET_DTYPE.
//
// A side's `channels` are: where its binding starts, the bytes from one channel to the next,
// the number of channels, and where their (scale, zero point) pairs start in the table.
#include "quantization.glsl"

uvec2 quantization_at(uint offset, uvec4 channels) {
    uint pair = channels.w;
    if (channels.z > 1u) pair += (channels.x + offset) / channels.y % channels.z;
    uvec4 pairs = table[pair >> 1];
    return (pair & 1u) == 0u ? pairs.xy : pairs.zw;
}

uint converted(uint bits, Origin origin, uint target_offset) {
    uvec2 before = quantization_at(origin.offset, p.channels[0]);
    float real = dequantize(SOURCE_DTYPE, bits, uintBitsToFloat(before.x), int(before.y));
    real = origin.missing ? 0.0 : real;
#if IS_FLOAT(TARGET_DTYPE)
    return from_float(TARGET_DTYPE, real);
#else
    uvec2 after = quantization_at(target_offset, p.channels[1]);
    // A 32-bit value would lose bits on its way through a float.
    if (SOURCE_DTYPE == TARGET_DTYPE && before == after && !origin.missing) return bits;
    return quantize(TARGET_DTYPE, real, uintBitsToFloat(after.x), int(after.y));
#endif
}
