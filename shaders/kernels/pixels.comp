#version 310 es
// A user's kernel that has several inputs, or a number of channels of its own.

#include "names.glsl"
#include "../pixels/schedule.glsl"
#include "terms.glsl"

uint param_word(int index) {
    return element_at(PARAMS, ivec4(index, 0, 0, 0));
}

Value kernel_read(Source source, int dy, int dx, int c) {
    check_range(dy, -TOP, BOTTOM, BAD_OFFSET);
    check_range(dx, -LEFT, RIGHT, BAD_OFFSET);
    // A single channel serves for all.
    check_range(c, 0, source.channels > 1 ? source.channels - 1 : 0x7fffffff, BAD_CHANNEL);
    c = clamp(c, 0, source.channels - 1);
    uint bits = stored(source, clamp(dy, -TOP, BOTTOM), clamp(dx, -LEFT, RIGHT), c);
    float real = to_float(source.dtype, bits);
    if (source.scales.first != 0) {
        uvec2 q = quantization_at(source.scales, place.z, c);
        real = dequantize(source.dtype, bits, uintBitsToFloat(q.x), int(q.y));
    }
#if COMPUTE == FLOAT32
    return real;
#else
    if (source.scales.first != 0) return Value(from_float(COMPUTE, real));
    if (COMPUTE == INT32) return Value(to_int(source.dtype, bits));
    return Value(to_uint(source.dtype, bits));
#endif
}

uint bits_of(Value value) {
    if (DEST_SCALES.first != 0) {
        uvec2 q = quantization_at(DEST_SCALES, place.z, place.w);
        return quantize(RESULT_DTYPE, float(value), uintBitsToFloat(q.x), int(q.y));
    }
    if (COMPUTE == FLOAT32) return from_float(RESULT_DTYPE, float(value));
    if (COMPUTE == INT32) return from_int(RESULT_DTYPE, int(value));
    return from_uint(RESULT_DTYPE, uint(value));
}

uint compute() {
    pos = place.xy;
    extent = p.extent;
    channel = place.w;
#ifdef ERROR_FLAG_BINDING
    element_fault = 0u;
#endif
    uint bits = bits_of(formula());
#ifdef ERROR_FLAG_BINDING
    stored_fault = max(stored_fault, mix(0u, element_fault, is_stored));
#endif
    return bits;
}

// A function or two for each input, under the user's own name.
#undef p
#define READ_CHANNEL(source, dy, dx, c) kernel_read(source, dy, dx, c)
#define READ(source, dy, dx) kernel_read(source, dy, dx, place.w)
#include "inputs"

#include "user_text.glsl"
