// Between stored values and the real numbers they stand for, as a stencil reads and writes them.
#include "quantization.glsl"

struct Quantization {
    float scale;
    int zero_point;
};

Quantization quantization_at(int first, int count, int every, int element, int planes_on) {
    int word = FIRST_SCALE + 2 * (first + position_of(element, planes_on, every, count));
    return Quantization(uintBitsToFloat(table[word]), int(table[word + 1]));
}

float real_of(float value, int element, int planes_on) {
#if SOURCE_SCALES
    Quantization q = quantization_at(0, SOURCE_SCALES, SOURCE_EVERY, element, planes_on);
    return (value - float(q.zero_point)) * q.scale;
#else
    return value;
#endif
}

// As `cast` or `quantize` would store it.
uint from_real(float real, int element) {
#if DEST_SCALES
    Quantization q = quantization_at(SOURCE_SCALES, DEST_SCALES, DEST_EVERY, element, 0);
    return quantize(DEST, real, q.scale, q.zero_point);
#else
    return from_float(DEST, real);
#endif
}
