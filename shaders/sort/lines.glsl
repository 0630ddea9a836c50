// The lines that a launch reads and writes, and the order of their elements.
//
// SOURCE_INDICES, DEST_VALUES, DEST_INDICES and COUNTS are the numbers of bindings, or 0 for those
// that a launch lacks. Where the source has no indices, an element's is its position.
// Whoever includes this defines OWN_PARAMETERS.
#include "common.glsl"
#include "bytes.glsl"
#include "dtypes.glsl"

layout(local_size_x = GROUP_SIZE) in;

// All count elements. Of lines longer than a binding, a launch has one page on each side.
PARAMETERS {
    // For the source's values and indices, and then the destination's: where the first line starts
    // in the binding, and how far apart the lines are.
    uvec4 starts, pitches;
    // Where each page starts in its line, and its length.
    uint source_first, source_length, dest_first, dest_length;
    uint first_group, lines, descending;
    OWN_PARAMETERS
} p;

INPUT(0) SourceValues { uint source_values[]; };
#if SOURCE_INDICES
INPUT(SOURCE_INDICES) SourceIndices { uint source_indices[]; };
#endif
#if DEST_VALUES
OUTPUT(DEST_VALUES) DestValues { uint dest_values[]; };
#endif
#if DEST_INDICES
OUTPUT(DEST_INDICES) DestIndices { uint dest_indices[]; };
#endif

// Compilers would hold every slot's place and address in registers from one step to the next. After
// `forget_slots` they work those out again, since they cannot know that grids have one axis.
uint hidden_zero = 0u;
#define LOCAL (gl_LocalInvocationIndex + hidden_zero)

void forget_slots() {
    hidden_zero += gl_WorkGroupID.y;
}

// An element is moved as one word, or as two.
const int WORDS = BYTES_OF(DTYPE) == 8 ? 2 : 1;
const uint WORD_BITS = uint(BITS_OF(DTYPE) / WORDS), WORD_MASK = ~0u >> (32u - WORD_BITS);
const uint PER_WORD = 32u / WORD_BITS, SIGN = 1u << (WORD_BITS - 1u);

struct Place {
    uint line, position;
};

// A place past the source repeats its last line or position, so that loads need no branch.
uvec2 source_offsets(Place place) {
    uint line = min(place.line, p.lines - 1u), position = min(place.position, p.source_length - 1u);
    return p.starts.xy + line * p.pitches.xy + position;
}

uint load_value(Place place, int word) {
    uint at = source_offsets(place).x * uint(WORDS) + uint(word);
    return source_values[at / PER_WORD] >> at % PER_WORD * WORD_BITS & WORD_MASK;
}

uint load_index(Place place) {
#if SOURCE_INDICES
    return source_indices[source_offsets(place).y];
#else
    return p.source_first + place.position;
#endif
}

bool is_in_dest(Place place) {
    return place.line < p.lines && place.position < p.dest_length;
}

void store_value(Place place, int word, uint bits) {
#if DEST_VALUES
    uint at = (p.starts.z + place.line * p.pitches.z + place.position) * uint(WORDS) + uint(word);
    uint shift = at % PER_WORD * WORD_BITS;
    STORE_WORD(dest_values[at / PER_WORD], bits << shift, WORD_MASK << shift)
#endif
}

void store_index(Place place, uint index) {
#if DEST_INDICES
    dest_indices[p.starts.w + place.line * p.pitches.w + place.position] = index;
#endif
}

// An element's key: an unsigned number, low word first, that is lower the earlier the element goes.
// All NaNs have one key, as do both zeros. No float is compared, so every driver agrees.
uvec2 load_key(Place place) {
    uint top = load_value(place, WORDS - 1);
#if IS_FLOAT(DTYPE)
    const uint INFINITE = DTYPE == FLOAT16 ? 0x7c00u : 0x7f800000u;
    uint magnitude = top & ~SIGN;
    top = mix(SIGN + magnitude, SIGN - magnitude, top >= SIGN);
    top = mix(top, WORD_MASK, magnitude > INFINITE);
#elif IS_SIGNED_INTEGER(DTYPE)
    top ^= SIGN;
#endif
    uint flips = p.descending * WORD_MASK;
    return WORDS == 2 ? uvec2(load_value(place, 0), top) ^ flips : uvec2(top ^ flips, 0u);
}

bool is_in_high_word(uint bit) {
    return WORDS == 2 && bit >= 32u;
}

// A key's bits from this one to the end of its word.
uint bits_from(uvec2 key, uint bit) {
    return (is_in_high_word(bit) ? key.y : key.x) >> (bit & 31u);
}

// Of a tile's slots, an invocation's i-th when neighbouring invocations take neighbouring slots.
uint striped(int i) {
    return LOCAL + uint(i * GROUP_SIZE);
}

// And when each takes ITEMS slots in a row.
uint blocked(int i) {
    return LOCAL * uint(ITEMS) + uint(i);
}

const uint TILE = uint(GROUP_SIZE * ITEMS);
