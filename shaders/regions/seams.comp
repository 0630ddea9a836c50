#version 310 es
// Unites the runs that touch across the sides of tiles, within a page or with the earliest one.
//
// Pages are joined from the last to the first, so the earliest still has its own roots, and every
// new link leads to it. The other run's root may be in a page between. There is a launch for each
// of those in turn, and a run whose path leaves the bound pages remembers where it did.
#define LINKS 1
#include "pages.glsl"
#include "joining.glsl"

// A lone page is its own earliest.
#if PAGES == 1
#define earliest page
#endif

// A one-to-one scramble that keeps zero. In reading order, a long line would make a chain with a
// link for each tile. In this order, a tree's depth grows as the logarithm of its size.
uint rank_of(uint node) {
    node = (node ^ node >> 16) * 0x7feb352du;
    node = (node ^ node >> 15) * 0x846ca68bu;
    return node ^ node >> 16;
}

bool precedes(uint node, uint other) {
    uint later = node_of(p.earliest.x + p.earliest.y, 0u);
    return max(node, other) >= later ? node < other : rank_of(node) < rank_of(other);
}

#define SWAP(words, page) atomicCompSwap(words[PARENT_AT(page, root)], ROOT | root, parent)

uint link(uint root, uint parent) {
    uint old = ROOT;
    if (has_node(p.page, root)) old = SWAP(page, p.page);
#if PAGES > 1
    if (has_node(p.earliest, root)) old = SWAP(earliest, p.earliest);
#endif
#if PAGES > 2
    if (has_node(p.between, root)) old = SWAP(between, p.between);
#endif
    return old;
}

void join(uint run, uint other_run) {
#if PAGES == 1
    unite(run, other_run);
#else
    uint end = find(run);
    bool is_bound = has_node(p.page, end) || has_node(p.earliest, end) || has_node(p.between, end);
    if (is_bound || end == STRONG) {
        unite(end, other_run);
    } else {
        PARENT(run) = end;
    }
#endif
}

void main() {
    uint index = INVOCATION, span = p.page.x + index;
    uvec2 rows = uvec2(0u);
    if (index < p.page.y) rows = ROWS_IN(page, p.page, span);
    uvec3 place = place_of(span);
    uvec2 in_tile = uvec2(index % PAGE_COLUMNS, index / PAGE_COLUMNS) & (TILE - 1u);
    const int FIRST = IS_VOLUME != 0 ? 0 : FIRST_IN_PLANE;
    UNROLL for (int neighbour = FIRST; neighbour < NEIGHBOURS; neighbour++) {
        ivec3 offset = offset_to(neighbour);
        uint other = span + (uint(offset.z) * STRIPS + uint(offset.y)) * COLUMNS + uint(offset.x);
        bool is_in_tile = offset.z == 0 && all(lessThan(in_tile + uvec2(offset.xy), TILE));
        bool is_due = (PAGES > 1 || !is_in_tile) && has_span(p.earliest, other);
        if (is_due && rows != uvec2(0u) && is_neighbour(place, offset)) {
            uvec2 others = ROWS_IN(earliest, p.earliest, other);
            join_spans(rows, node_of(span, 0u), others, node_of(other, 0u), offset);
        }
    }
}
