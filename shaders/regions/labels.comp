#version 310 es
// Gives each pixel the label of its run's root. An invocation has an aligned vector of four.
#define LINKS 0
#define PAGES 1
#include "pages.glsl"

OUTPUT(1) Labels { uvec4 labels[]; };

void main() {
    uint first = (p.pixels.x & ~3u) + 4u * INVOCATION;
    uint row = first / p.extent.x, x = first - row * p.extent.x;
    uvec4 places = first + uvec4(0u, 1u, 2u, 3u) - p.pixels.x, found = uvec4(0u);
    bvec4 is_own = lessThan(places, uvec4(p.pixels.y - p.pixels.x));
    uint label = 0u;
    UNROLL for (int i = 0; i < 4; i++) {
        uint span = row * COLUMNS + (x >> 5), bit = 1u << (x & 31u), bits = 0u;
        if (is_own[i]) bits = page[BITS_AT(p.page, span)];
        // A pixel that follows a set one in its row has the same label.
        if ((bits & bit) == 0u) {
            label = 0u;
        } else if (label == 0u || x == 0u) {
            label = word_of_node(find(node_of(span, run_at(uvec2(bits), bit)))) - ROOT;
        }
        found[i] = label;
        x = x + 1u < p.extent.x ? x + 1u : 0u;
        row += uint(x == 0u);
    }
    uint vector = (first - p.origin) >> 2;
    if (all(is_own)) {
        labels[vector] = found;
    } else {
        if (is_own.x) labels[vector].x = found.x;
        if (is_own.y) labels[vector].y = found.y;
        if (is_own.z) labels[vector].z = found.z;
        if (is_own.w) labels[vector].w = found.w;
    }
}
