// The buffers and parameters of map.comp, and how one element of a view is found.
#ifndef STREAMS_GLSL
#define STREAMS_GLSL

#include "dtypes.glsl"

PARAMETERS {
    // Pairs of words: the `place` of each stream, and then constants.
    uvec4 pairs[5];
    // See map.comp.
    uvec2 by_lanes, by_rows;
    uint lanes, rows, blocks, row_length;
    uint first_group;
} p;

// A buffer is an array of the unit in which it is accessed: a uint, a uvec2 or a uvec4.
OUTPUT(0) Output { OUTPUT_UNIT data[]; } output_buffer;
#define DECLARE_INPUT(n, Unit, Block, units) INPUT(n) Block { Unit units[]; };
EACH_INPUT(DECLARE_INPUT)
#ifdef TABLE_BINDING
INPUT(TABLE_BINDING) Table { uvec4 table[]; };
#include "axes.glsl"
#endif

// How a stream's elements follow one another along a row of the result. See the host's `Access`.
const int REPEATED = 0, PACKED = 1, STRIDED = 2, SCATTERED = 3;

// One value for each element of the result. All but `place` is known when compiling. The host
// defines STREAM_0, which is the result, STREAM_1 and so on.
struct Stream {
    // The dtype stands for any of its size.
    int dtype, access, binding, unit_bytes;
    // Its axes in the table, if it has more than one.
    int first_axis, rank;
    // The innermost stride if it is short, which makes it part of each load; else 0.
    int known_stride;
    // The first element's byte offset and the innermost stride, which may be negative.
    uvec2 place;
};

#define RESULT STREAM_0

uint stride_of(Stream stream) {
    return stream.known_stride > 0 ? uint(stream.known_stride) : stream.place.y;
}

uint offset_of(Stream stream, uint index) {
#ifdef TABLE_BINDING
    uvec2 innermost = uvec2(stride_of(stream));
    return stream.place.x + locate(stream.first_axis, stream.rank, index, innermost).x;
#else
    return stream.place.x + index * stride_of(stream);
#endif
}

uvec4 padded(uint unit) { return uvec4(unit, 0u, 0u, 0u); }
uvec4 padded(uvec2 unit) { return uvec4(unit, 0u, 0u); }
uvec4 padded(uvec4 unit) { return unit; }

uvec4 unit_at(Stream stream, uint index) {
#ifdef TABLE_BINDING
    if (stream.binding == TABLE_BINDING) return table[index];
#endif
#define LOAD_INPUT(n, Unit, Block, units) if (stream.binding == n) return padded(units[index]);
    EACH_INPUT(LOAD_INPUT)
    return uvec4(0u);
}

// An element's bits are a uvec2, whose second word is zero unless the dtype has 64 bits.
uvec2 element_in(int dtype, uvec4 unit, uint byte) {
    uvec2 pair = mix(unit.zw, unit.xy, bvec2(byte < 8u));
    if (BYTES_OF(dtype) == 8) return pair;
    uint word = mix(pair.y, pair.x, (byte & 4u) == 0u);
    return uvec2(BYTES_OF(dtype) == 4 ? word : (word >> 8u * (byte & 3u)) & mask_of(dtype), 0u);
}

// The element that lies a whole number of units past a byte offset.
uvec2 element_at(Stream stream, uint offset, uint units) {
    uint size = uint(stream.unit_bytes);
    return element_in(stream.dtype, unit_at(stream, offset / size + units), offset % size);
}

// An entry of a stream that is a table.
uvec2 entry_of(Stream stream, uint index) {
    return element_at(stream, stream.place.x + index * uint(BYTES_OF(stream.dtype)), 0u);
}

#endif
