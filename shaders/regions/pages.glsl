// The forest in memory, of which PAGES pages are bound. A node's parent is never in a later page.
#include "spans.glsl"
#include "forest.glsl"

// Only a launch that LINKS gains from seeing what other workgroups write meanwhile.
#if LINKS
#define SHARING coherent
#else
#define SHARING
#endif

OUTPUT(0) Page { SHARING uint page[]; };
#if PAGES > 1
OUTPUT(1) Earliest { SHARING uint earliest[]; };
#endif
#if PAGES > 2
OUTPUT(2) Between { SHARING uint between[]; };
#endif

#define PARENT(node) page[PARENT_AT(p.page, node)]

uint word_of_node(uint node) {
    uint word = ROOT;
    if (has_node(p.page, node)) word = PARENT(node);
#if PAGES > 1
    if (has_node(p.earliest, node)) word = earliest[PARENT_AT(p.earliest, node)];
#endif
#if PAGES > 2
    if (has_node(p.between, node)) word = between[PARENT_AT(p.between, node)];
#endif
    return word;
}

// Between pages, a late write could undo the step that seams.comp takes for the next launch.
void shorten(uint node, uint ancestor) {
#if LINKS && PAGES == 1
    PARENT(node) = ancestor;
#endif
}

uint runs_in(uint span) {
    uvec2 rows = ROWS_IN(page, p.page, span);
    return count_of(starts_of(rows.x | rows.y));
}
