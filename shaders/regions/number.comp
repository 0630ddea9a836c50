#version 310 es
// Numbers the regions in the order of their first runs, in three launches. A region's root is in
// the page of its first run. That run is a leader: tiles.comp flags each region's first in a tile.
#define LINKS 0
#define PAGES 1
#include "pages.glsl"

// Each root learns its region's first run.
#define ELECTING 0
// Only those runs stay leaders, and each span's total is their number.
#define COUNTING 1
// The totals are now running sums over each image. Each root gets its label.
#define LABELLING 2

#if PASS != ELECTING
OUTPUT(1) Totals { uint totals[]; };
#endif

void main() {
    uint span = p.page.x + INVOCATION, leaders = 0u, firsts = 0u;
    bool exists = has_span(p.page, span);
    if (exists) leaders = page[SECOND_AT(p.page, span)];
    for (uint left = leaders; left != 0u; left &= left - 1u) {
        uint node = node_of(span, count_of(lowest_bit(left) - 1u)), root = find(node);
#if PASS == ELECTING
        // Roots stay roots, and their words only fall, so a stale read costs one atomic at most.
        if (root != node) PARENT(node) = root;
        if (word_of_node(root) > (ROOT | node)) atomicMin(PARENT(root), ROOT | node);
#elif PASS == COUNTING
        if (word_of_node(root) == (ROOT | node)) firsts |= lowest_bit(left);
#else
        PARENT(root) = ROOT | (totals[span - p.origin] - count_of(left) + 1u);
#endif
    }
#if PASS == COUNTING
    if (exists) {
        page[SECOND_AT(p.page, span)] = firsts;
        totals[span - p.origin] = count_of(firsts);
    }
#endif
}
