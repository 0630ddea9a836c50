#version 310 es
// The last step of a radix pass. A workgroup sorts one tile of a line by the digits that start at a
// `bit` of the keys, so that the elements of each digit are stored as one run.
//
// The rows of counts are by now running sums down each line's tiles, so its last has the totals.
// `first_row` and `totals_row` are those of the launch's first tile and first line.
#define OWN_PARAMETERS uint line_tiles, bit, first_row, totals_row;
#include "lines.glsl"
#include "digits.glsl"
#include "tile.glsl"

INPUT(COUNTS) Counts { uint counts[]; };

// For each digit, from a slot of the sorted tile to a position in the destination's page.
shared uint offsets[DIGITS];
// Where the tile starts.
Place corner;

Place source_of(uint slot) {
    return Place(corner.line, corner.position + slot);
}

Place dest_of(uint slot, uint tag) {
    bool is_padding = corner.position + slot >= p.source_length;
    return Place(corner.line, mix(offsets[(tag >> TAG_BITS) % DIGITS] + slot, ~0u, is_padding));
}

// An element's slot counts what goes before it in its own tile. In the other tiles, that is all
// with a lower digit, and those of the earlier tiles with the same.
void find_offsets() {
    uint row = p.first_row + GROUP_INDEX, totals = p.totals_row + corner.line * p.line_tiles;
    bool follows = p.source_first + corner.position > 0u;
    uint own[DIGITS_EACH], lower = 0u;
    UNROLL for (int i = 0; i < DIGITS_EACH; i++) {
        uint digit = own_digit(i) % DIGITS;
        uint earlier = counts[(row - uint(follows)) * DIGITS + digit] * uint(follows);
        uint later = counts[totals * DIGITS + digit] - counts[row * DIGITS + digit];
        own[i] = lower + earlier;
        lower += earlier + later;
    }
    uint before = sum_before(lower) - p.dest_first;
    UNROLL for (int i = 0; i < DIGITS_EACH; i++) {
        if (own_digit(i) < DIGITS) offsets[own_digit(i)] = before + own[i];
    }
}

void main() {
    corner = Place(GROUP_INDEX / p.line_tiles, GROUP_INDEX % p.line_tiles * TILE);
    find_offsets();
    start_tags();
    load_tags(p.bit);
    for (uint bit = 0u; bit < uint(DIGIT_BITS); bit += SPLIT_BITS) split(bit, 0u, uint(GROUP_SIZE));
    store_elements();
}
