// The buffers and parameters of a pointwise shader, and how one element of an operand is found.
#ifndef STREAMS_GLSL
#define STREAMS_GLSL

#include "dtypes.glsl"

PARAMETERS {
    // The formula's own.
    uvec4 constants;
    // The `place` of each stream.
    uvec2 result, x, y, result_quantization, x_quantization, y_quantization;
    // See schedule.glsl.
    uvec2 by_lanes, by_rows;
    uint lanes, rows, blocks, row_length;
    // A zero that the driver cannot see through.
    uint zero;
    uint first_group;
} p;

// A buffer is an array of the unit in which it is accessed: a uint, a uvec2 or a uvec4.
OUTPUT(0) Output { UNIT_0 data[]; } output_buffer;
#ifdef UNIT_1
INPUT(1) FirstInput { UNIT_1 data[]; } first_input;
#endif
#ifdef UNIT_2
INPUT(2) SecondInput { UNIT_2 data[]; } second_input;
#endif
#ifdef TABLE_BINDING
INPUT(TABLE_BINDING) Table { uvec4 table[]; };
#include "axes.glsl"
#endif

// How a stream's elements follow one another along a row of the result. See the host's `Access`.
const int ABSENT = 0, CONSTANT = 1, REPEATED = 2, PACKED = 3, STRIDED = 4, SCATTERED = 5;

// One value for each element of the result. All but `place` is known when compiling.
struct Stream {
    int dtype, access, binding, unit_bytes;
    // Its axes in the table, if it has more than one.
    int first_axis, rank;
    // The innermost stride if it is short, which makes it part of each load; else 0.
    int known_stride;
    // The first element's byte offset and the innermost stride; or a constant's bits.
    uvec2 place;
};

#define RESULT Stream(RESULT_FORM, p.result)
#define X Stream(X_FORM, p.x)
#define Y Stream(Y_FORM, p.y)
#define RESULT_QUANTIZATION Stream(RESULT_QUANTIZATION_FORM, p.result_quantization)
#define X_QUANTIZATION Stream(X_QUANTIZATION_FORM, p.x_quantization)
#define Y_QUANTIZATION Stream(Y_QUANTIZATION_FORM, p.y_quantization)

uint stride_of(Stream stream) {
    return stream.known_stride > 0 ? uint(stream.known_stride) : stream.place.y;
}

uint offset_of(Stream stream, uint index) {
#ifdef TABLE_BINDING
    if (stream.rank > 1) return stream.place.x + locate(stream.first_axis, stream.rank, index).x;
#endif
    return stream.place.x + index * stride_of(stream);
}

uvec4 padded(uint unit) { return uvec4(unit, 0u, 0u, 0u); }
uvec4 padded(uvec2 unit) { return uvec4(unit, 0u, 0u); }
uvec4 padded(uvec4 unit) { return unit; }

uvec4 unit_at(Stream stream, uint index) {
#ifdef TABLE_BINDING
    if (stream.binding == TABLE_BINDING) return table[index];
#endif
#ifdef UNIT_2
    if (stream.binding == 2) return padded(second_input.data[index]);
#endif
    return padded(first_input.data[index]);
}

// An element's bits are a uvec2, whose second word is zero unless the dtype has 64 bits.
uvec2 element_in(int dtype, uvec4 unit, uint byte) {
    uvec2 pair = byte < 8u ? unit.xy : unit.zw;
    if (BYTES_OF(dtype) == 8) return pair;
    uint word = (byte & 4u) == 0u ? pair.x : pair.y;
    return uvec2(BYTES_OF(dtype) == 4 ? word : (word >> 8u * (byte & 3u)) & mask_of(dtype), 0u);
}

// The element that lies a whole number of units past a byte offset.
uvec2 element_at(Stream stream, uint offset, uint units) {
    if (stream.access <= CONSTANT) return stream.place;
    uint size = uint(stream.unit_bytes);
    return element_in(stream.dtype, unit_at(stream, offset / size + units), offset % size);
}

#endif
