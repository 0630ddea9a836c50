#version 310 es
// The first step of a radix pass. A workgroup counts the digits of one tile of a line, which start
// at a `bit` of the keys, into the tile's row of counts.
#define OWN_PARAMETERS uint line_tiles, bit, first_row;
#include "lines.glsl"
#include "tally.glsl"

OUTPUT(COUNTS) Counts { uint counts[]; };

void main() {
    uint line = GROUP_INDEX / p.line_tiles, first = GROUP_INDEX % p.line_tiles * TILE;
    uvec2 keys[ITEMS];
    UNROLL for (int i = 0; i < ITEMS; i++) keys[i] = load_key(Place(line, first + striped(i)));
    clear_tallies();
    SHARED_BARRIER();
    UNROLL for (int i = 0; i < ITEMS; i++) {
        if (first + striped(i) < p.source_length) tally(keys[i], p.bit);
    }
    SHARED_BARRIER();
    UNROLL for (int i = 0; i < DIGITS_EACH; i++) {
        uint digit = own_digit(i);
        if (digit < DIGITS) counts[(p.first_row + GROUP_INDEX) * DIGITS + digit] = count_of(digit);
    }
}
