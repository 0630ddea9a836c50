// Between stored values and the real numbers they stand for, as a stencil reads and writes them.
#include "quantization.glsl"
#include "../ops/sealed.glsl"

struct Quantization {
    float scale;
    int zero_point;
};

Quantization quantization_at(int first, int count, int every, int element, int planes_on) {
    int word = FIRST_SCALE + 2 * (first + position_of(element, planes_on, every, count));
    return Quantization(uintBitsToFloat(table[word]), int(table[word + 1]));
}

// The real sum, from a sum of stored values whose weights add up to `weight`.
float real_of(float sum, float weight, int element, int planes_on) {
#if SOURCE_SCALES
    Quantization q = quantization_at(0, SOURCE_SCALES, SOURCE_EVERY, element, planes_on);
    // A driver would fuse this product in some blocks, and not in those that share it.
    return (sum - sealed(weight * float(q.zero_point))) * q.scale;
#else
    return sum;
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
