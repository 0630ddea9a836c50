// The terms in which a user's kernel is written: one element at a time, through `at`.
// Whoever includes this defines `formula`.
#include "reals.glsl"
#include "../kernels/terms.glsl"

// The row and element of the block that is being computed.
ivec2 current;

Value value_of(uint bits, int element, int planes_on) {
#if COMPUTE == FLOAT32 || SOURCE_SCALES
    float real = real_of(to_float(SOURCE, bits), element, planes_on);
    return COMPUTE == FLOAT32 ? Value(real) : Value(from_float(COMPUTE, real));
#else
    return COMPUTE == INT32 ? Value(to_int(SOURCE, bits)) : Value(to_uint(SOURCE, bits));
#endif
}

uint bits_of(Value value, int element) {
    if (COMPUTE == FLOAT32 || DEST_SCALES > 0) return from_real(float(value), element);
    return COMPUTE == INT32 ? from_int(DEST, int(value)) : from_uint(DEST, uint(value));
}

#ifdef ERROR_FLAG_BINDING
// A block also computes elements outside the window, from any data, and drops them.
bool is_stored(int row, int element) {
    ivec2 place = origin.xy + ivec2(element, row);
    bvec2 is_before_end = lessThan(place, p.end.xy);
    return all(bvec4(place.x >= p.first.x, is_before_end, is_in_channel_window(element)));
}
#endif

ivec2 neighbour(int dy, int dx) {
    check_range(dy, -TOP, BOTTOM, BAD_OFFSET);
    check_range(dx, -LEFT, RIGHT, BAD_OFFSET);
    return current + ivec2(clamp(dy, -TOP, BOTTOM), clamp(dx, -LEFT, RIGHT) * CHANNELS);
}

Value at(int dy, int dx) {
    ivec2 place = neighbour(dy, dx);
    return value_of(stored(place.x, place.y), current.y, 0);
}

// Only a launch that the host has planned for it may read other channels.
#if MIXES_CHANNELS
Value at(int dy, int dx, int c) {
    ivec2 place = neighbour(dy, dx);
    check_range(c, 0, CHANNELS * PLANAR_CHANNELS - 1, BAD_CHANNEL);
    int shift = clamp(c, 0, CHANNELS * PLANAR_CHANNELS - 1) - channel;
#if PLANAR_CHANNELS > 1
    return value_of(stored(place.x, place.y, shift), current.y, shift);
#else
    return value_of(stored(place.x, place.y + shift), current.y + shift, 0);
#endif
}
#endif

void compute() {
    extent = p.extent;
    FOR_UNROLLED(row, ROWS) {
        FOR_EACH_VALUE(i) {
            current = ivec2(row, i);
            pos = ivec2((origin.x + i - channel_of(i)) / CHANNELS, origin.y + row);
            channel = channel_of(i) + origin.z % PLANAR_CHANNELS;
#ifdef ERROR_FLAG_BINDING
            element_fault = 0u;
#endif
            emit(row, i, bits_of(formula(), i));
#ifdef ERROR_FLAG_BINDING
            stored_fault = max(stored_fault, mix(0u, element_fault, is_stored(row, i)));
#endif
        }
    }
}
