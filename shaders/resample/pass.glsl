// What the shaders of a resampling share. Each element of the result is a weighted sum of
// consecutive pixels along one axis, from the dtype SOURCE to DEST. A workgroup makes one tile.
#include "common.glsl"
#include "bytes.glsl"
#include "loops.glsl"
#include "numbers.glsl"

layout(local_size_x = GROUP_SIZE) in;

PARAMETERS {
    // The bytes between pictures, planes and rows, and then where the first row starts.
    ivec4 source_steps, dest_steps;
    // The tiles across and down, the planes of a picture, and the turns of four taps in a window.
    uvec4 counts;
    uvec2 by_across, by_down, by_planes;
    // The result's width and height.
    ivec2 size;
    uint first_group;
    // Of the source's binding.
    uint last_vector;
    float gain, bias;
    // Down, the bits of a tile's width in vectors. In a sweep, its rows.
    int tile_size;
} p;

// A vector for each output pixel along the axis, whose x is its first tap. Then, for each turn, one
// for each pixel with four weights: integers with WEIGHT_BITS of fraction, or else floats.
INPUT(2) Table { uvec4 table[]; };

struct Tile {
    ivec2 place;
    // Where the first row of its plane starts.
    uint source, dest;
};

Tile tile_of_group() {
    uint row = divide(GROUP_INDEX, p.by_across);
    uint plane = divide(row, p.by_down);
    uint picture = divide(plane, p.by_planes);
    uvec4 index = uvec4(GROUP_INDEX, row, plane, picture);
    index.xyz -= index.yzw * p.counts.xyz;
    uvec4 source = uvec4(p.source_steps), dest = uvec4(p.dest_steps);
    return Tile(
        ivec2(index.xy),
        source.w + index.w * source.x + index.z * source.y,
        dest.w + index.w * dest.x + index.z * dest.y);
}

// The bits of elements 4 * quad to 4 * quad + 3 of a vector.
uvec4 elements_of(uvec4 words, int quad) {
#if BYTES_OF(SOURCE) == 1
    uint word = words[quad];
    return uvec4(byte_of(word, 0), byte_of(word, 1), byte_of(word, 2), byte_of(word, 3));
#elif BYTES_OF(SOURCE) == 2
    return (quad == 0 ? words.xxyy : words.zzww) >> uvec4(0, 16, 0, 16) & 0xffffu;
#else
    return words;
#endif
}

#define EACH(function, dtype, v) \
    function(dtype, v.x), function(dtype, v.y), function(dtype, v.z), function(dtype, v.w)

#if WEIGHT_BITS
#define Sums ivec4
const Sums NO_SUMS = Sums(1 << (WEIGHT_BITS - 1));

Sums weighted(uvec4 bits, uint weight) {
    return Sums(EACH(integer_of, SOURCE, bits)) * int(weight);
}

uint finish(int dtype, int sum) {
    return saturate_int(dtype, sum >> WEIGHT_BITS);
}
#else
#define Sums vec4
const Sums NO_SUMS = Sums(0);

Sums weighted(uvec4 bits, uint weight) {
    // A window's padding must not pass on a NaN.
    if (IS_FLOAT(SOURCE)) bits = weight == 0u ? uvec4(0) : bits;
    return Sums(EACH(to_float, SOURCE, bits)) * uintBitsToFloat(weight);
}

// The table's weights are halved, so that a sum of huge values does not overflow on its way.
uint finish(int dtype, float half_sum) {
    // Nor must rounding alone take it past the largest float.
    const uint HALF_OF_LARGEST = 0x7effffffu, ROUNDING = 64u;
    uint excess = magnitude_bits(half_sum) - HALF_OF_LARGEST;
    if (SOURCE == FLOAT32 && excess < ROUNDING) {
        half_sum = uintBitsToFloat(floatBitsToUint(half_sum) - excess);
    }
    float value = half_sum * (2.0 * p.gain) + p.bias;
    return from_float(dtype, IS_FLOAT(dtype) ? value : sign(value) * round_half_up(abs(value)));
}
#endif

uvec4 results_of(Sums sums) {
    return uvec4(EACH(finish, DEST, sums));
}
