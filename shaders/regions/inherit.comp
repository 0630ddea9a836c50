#version 310 es
// A run whose parent is in the earliest page, which is finished, takes the word of its root.
#define LINKS 0
#define PAGES 2
#include "pages.glsl"

void main() {
    uint span = p.page.x + INVOCATION, runs = 0u;
    if (has_span(p.page, span)) runs = runs_in(span);
    for (uint run = 0u; run < runs; run++) {
        uint node = node_of(span, run), parent = PARENT(node);
        if (has_node(p.earliest, parent)) {
            uint root = find(parent);
            PARENT(node) = root == STRONG ? STRONG : word_of_node(root);
        }
    }
}
