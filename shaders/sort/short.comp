#version 310 es
// Sorts lines that fit a tile, as many to a workgroup as fit, 16 bits of their keys at a time.
// Each line has `line_slots`: its length if it COMPARES, and else all the slots of a team.
#define OWN_PARAMETERS uint line_slots, tile_lines; uvec2 by_line_slots;
#include "lines.glsl"
#include "tile.glsl"

Place source_of(uint slot) {
    uint line = divide(slot, p.by_line_slots);
    // The slots after the last whole line belong to none.
    uint number = mix(p.lines, GROUP_INDEX * p.tile_lines + line, line < p.tile_lines);
    return Place(number, slot - line * p.line_slots);
}

Place dest_of(uint slot, uint tag) {
    return source_of(slot);
}

// A tag's new position is the number of those in its line that go before it.
void sort_by_comparing() {
    UNROLL for (int i = 0; i < ITEMS; i++) tile[blocked(i)] = tags[i];
    SHARED_BARRIER();
    uint slots[ITEMS];
    UNROLL for (int i = 0; i < ITEMS; i++) {
        uint first = blocked(i) - source_of(blocked(i)).position;
        uint stop = min(first + p.line_slots, TILE), own = tags[i] & ~LOW | blocked(i);
        slots[i] = first;
        for (uint other = first; other < stop; other++) {
            slots[i] += uint((tile[other] & ~LOW | other) < own);
        }
    }
    move_tags(slots);
}

void sort_by_splitting() {
    uint leader = divide(blocked(0), p.by_line_slots) * (p.line_slots / uint(ITEMS));
    uint members = min(p.line_slots / uint(ITEMS), uint(GROUP_SIZE) - leader);
    for (uint bit = 0u; bit < min(TAG_BITS, WORD_BITS); bit += SPLIT_BITS) {
        split(bit, leader, members);
    }
}

void main() {
    start_tags();
    for (uint bit = 0u; bit < uint(BITS_OF(DTYPE)); bit += TAG_BITS) {
        load_tags(bit);
#if COMPARES
        sort_by_comparing();
#else
        sort_by_splitting();
#endif
    }
    store_elements();
}
