// The images that are read, with their borders, and the values that go with them. Every branch here
// is on a constant, since some drivers take very long to compile one for every tap.

// What one load or store takes.
#if UNIT_BYTES == 16
#define Unit uvec4
#else
#define Unit uint
#endif

// Two vectors for each stream; the border; scales and zero points; and the values of "fused".
INPUT(1) Table { uvec4 table[]; };
#define DECLARE_INPUT(n, Block, units) INPUT(n) Block { Unit units[]; };
EACH_INPUT(DECLARE_INPUT)

#if FUSED
#include "fused"
#endif

// A view in a binding. Its `entry` in the table has its strides in bytes, modulo 2^32. The next one
// has the address of place 0, and the number of the binding's last unit.
struct Stream {
    int dtype, binding, entry;
};

// The word at which the scales and zero points start, or 0, and the words to the next pair.
struct Scales {
    int first, per_picture, per_channel;
};

// Where runs.glsl keeps what it loads of a source. See the host's `Held`.
struct Held {
    int first, lines, units, channels, lead, pixel_step, channel_step, is_shifted;
};

// All of it is known when compiling. The host defines SOURCE_0, SOURCE_1 and so on.
struct Source {
    Stream elements, constant;
    Scales scales;
    Held held;
    // A pixel's column and row are shifted right by these to find its sample.
    ivec2 subsampling;
    // The dtype is that of the elements once they have been through the prologue.
    int dtype, channels, prologue_axis;
    // Whether the border has been copied around it.
    int is_padded;
};

uint word_in(uint unit, uint address) {
    return unit;
}

uint word_in(uvec4 unit, uint address) {
    uvec2 pair = mix(unit.zw, unit.xy, bvec2((address & 8u) == 0u));
    return mix(pair.y, pair.x, (address & 4u) == 0u);
}

uint table_word(int index) {
    return word_in(table[index >> 2], uint(index) * 4u);
}

uint address_of(Stream stream, ivec4 where) {
    uvec4 offsets = uvec4(where) * table[stream.entry];
    return table[stream.entry + 1].x + offsets.x + offsets.y + offsets.z + offsets.w;
}

// Reads for results outside the window may stray, and are kept inside the binding.
Unit unit_at(Stream stream, uint address) {
    uint index = min(address / uint(UNIT_BYTES), table[stream.entry + 1].y);
    Unit unit = Unit(0u);
#define LOAD_INPUT(n, Block, units) if (stream.binding == n) unit = units[index];
    EACH_INPUT(LOAD_INPUT)
    return unit;
}

uint element_at(Stream stream, ivec4 where) {
    uint address = address_of(stream, where);
    uint word = word_in(unit_at(stream, address), address);
    return BYTES_OF(stream.dtype) == 4 ? word : word >> 8u * (address & 3u) & mask_of(stream.dtype);
}

// The pixel around which a result reads. A run's columns are never near a side.
ivec2 window_centre(ivec2 position) {
    ivec2 inside = clamp(position, ivec2(LEFT, TOP), p.extent - 1 - ivec2(RIGHT, BOTTOM));
    return STAYS_INSIDE == 0 ? position : ivec2(IN_RUNS != 0 ? position.x : inside.x, inside.y);
}

// Where a position along an axis is read from. The table has the sources of the `before` positions
// before the image, a spare word and those of the `after` positions after it.
int source_position(Source source, int position, int count, int first_word, int before, int after) {
    int nearest = clamp(position, 0, count - 1), past = clamp(position - nearest, -before, after);
    if (source.is_padded != 0 || before + after == 0) return position;
    if (BORDER_WORD == 0) return nearest;
    return mix(int(table_word(first_word + before + past)), position, past == 0);
}

int source_row(Source source, int y) {
    return source_position(source, y, p.extent.y, BORDER_WORD, TOP, BOTTOM);
}

int source_column(Source source, int x) {
    return source_position(source, x, p.extent.x, BORDER_WORD + HEIGHT, LEFT, RIGHT);
}

// A constant border is a value of the source's dtype, and so does not go through the prologue.
uint after_loading(Source source, uint bits, ivec4 where, bool is_outside) {
#define RUN_PROLOGUE(n, prologue) \
    if (source.elements.entry == n) bits = prologue(bits, uint(where[source.prologue_axis]));
    EACH_PROLOGUE(RUN_PROLOGUE)
#if HAS_CONSTANT
    bits = mix(bits, element_at(source.constant, ivec4(0, 0, where.zw)), is_outside);
#endif
    return bits;
}

// The bits of a scale, and a zero point.
uvec2 quantization_at(Scales scales, int picture, int channel) {
    int word = scales.first + picture * scales.per_picture + channel * scales.per_channel;
    return uvec2(table_word(word), table_word(word + 1));
}
