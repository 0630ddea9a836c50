#version 310 es
// Ends hysteresis: a pixel becomes 255 if it is in a run of the strong tree, or else 0. All are
// written, since their memory may have held nodes.
#define LINKS 0
#define PAGES 1
#include "pages.glsl"
#include "bytes.glsl"

OUTPUT(1) Pixels { uvec4 pixels[]; };

// Some bytes, at most 32, from a flag for each.
void store(uvec2 bytes, uint flags) {
    int skip = int(bytes.x & 15u), end = skip + int(bytes.y);
    for (int start = 0; start < end; start += 16) {
        uint vector = (bytes.x + uint(start)) >> 4;
        uvec4 value = flagged_bytes(start == 0 ? flags << skip : flags >> 1 >> (start - skip - 1));
        STORE_BYTES(pixels[vector], value, skip - start, end - start)
    }
}

void main() {
    uint span = p.page.x + INVOCATION, kept = 0u, run = 0u;
    uvec2 rows = uvec2(0u);
    bool exists = has_span(p.page, span);
    if (exists) rows = ROWS_IN(page, p.page, span);
    for (uint left = rows.x | rows.y; left != 0u; left ^= first_stretch(left)) {
        if (find(node_of(span, run++)) == STRONG) kept |= first_stretch(left);
    }
    for (int row = 0; row < STRIP; row++) {
        uvec2 bytes = pixels_of(place_of(span), row);
        if (exists && bytes.y > 0u) store(bytes, (row == 0 ? rows.x : rows.y) & kept);
    }
}
