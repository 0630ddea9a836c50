#version 310 es
// Ends hysteresis: a pixel becomes 255 if it is in a run of the strong tree, or else 0. All are
// written, since their memory may have held nodes. An invocation has half a span.
#define LINKS 0
#define PAGES 1
#include "pages.glsl"
#include "bytes.glsl"

OUTPUT(1) Pixels { uvec4 pixels[]; };

// Some bytes, at most 16, from a flag for each.
void store(uint first, uint count, uint flags) {
    int skip = int(first & 15u), end = skip + int(count);
    for (int start = 0; start < end; start += 16) {
        uint vector = (first + uint(start)) >> 4;
        uvec4 value = flagged_bytes(flags << skip >> start);
        STORE_BYTES(pixels[vector], value, skip - start, end - start)
    }
}

void main() {
    uint span = p.page.x + INVOCATION / 2u, column = INVOCATION % 2u * 16u, kept = 0u;
    uvec2 rows = uvec2(0u);
    bool exists = has_span(p.page, span);
    if (exists) rows = ROWS_IN(page, p.page, span);
    uint left = (rows.x | rows.y) & 0xffffu << column;
    for (uint run = run_at(rows, lowest_bit(left)); left != 0u; left ^= first_stretch(left)) {
        if (find(node_of(span, run++)) == STRONG) kept |= first_stretch(left);
    }
    for (int row = 0; row < STRIP; row++) {
        uvec2 bytes = pixels_of(place_of(span), row);
        uint flags = ((row == 0 ? rows.x : rows.y) & kept) >> column;
        if (exists && bytes.y > column) store(bytes.x + column, min(bytes.y - column, 16u), flags);
    }
}
