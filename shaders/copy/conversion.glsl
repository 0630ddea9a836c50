// Requantises or dequantises one element on its way from SOURCE_DTYPE to DEST_DTYPE.
//
// A side's `channels` are: where its binding starts, the bytes from one channel to the next, the
// number of channels, and where their (scale, zero point) pairs start in the table. The table holds
// only a `window` of them: the first channel, and how many.
#include "quantization.glsl"

// SOURCE_SCALES and DEST_SCALES: a side has one scale in all, for each row, or for each element.
const int PER_TENSOR = 0, PER_ROW = 1, PER_ELEMENT = 2;
const ivec2 SCALES = ivec2(SOURCE_SCALES, DEST_SCALES);

uvec2 window_of(int side) {
    return side == 0 ? p.windows.xy : p.windows.zw;
}

// Where in its window the channel is, of the element that lies `along` a row from `offset`.
uint channel_at(int side, uint offset, int along) {
    if (SCALES[side] == PER_TENSOR) return 0u;
    uvec4 channels = p.channels[side];
    uint channel = (channels.x + offset) / channels.y % channels.z - window_of(side).x;
    return SCALES[side] == PER_ROW ? channel : channel + uint(along);
}

uvec2 quantization_at(int side, uint offset, int along) {
    uint pair = p.channels[side].w + min(channel_at(side, offset, along), window_of(side).y - 1u);
    uvec4 pairs = table[pair >> 1];
    return (pair & 1u) == 0u ? pairs.xy : pairs.zw;
}

// False if another pass holds one of an element's scales.
bool has_scales(Origin origin, uint dest_offset) {
    bool before = origin.missing || channel_at(0, origin.offset, 0) < window_of(0).y;
    return PASSES == 0 || (before && channel_at(1, dest_offset, 0) < window_of(1).y);
}

uint converted(uint bits, Origin origin, uint dest_offset, int along) {
    uvec2 before = quantization_at(0, origin.offset, along);
    float real = dequantize(SOURCE_DTYPE, bits, uintBitsToFloat(before.x), int(before.y));
    real = origin.missing ? 0.0 : real;
#if IS_FLOAT(DEST_DTYPE)
    return from_float(DEST_DTYPE, real);
#else
    uvec2 after = quantization_at(1, dest_offset, along);
    // A 32-bit value would lose bits on its way through a float.
    if (SOURCE_DTYPE == DEST_DTYPE && before == after && !origin.missing) return bits;
    return quantize(DEST_DTYPE, real, uintBitsToFloat(after.x), int(after.y));
#endif
}
