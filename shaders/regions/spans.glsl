// Images are cut into strips of STRIP rows, and those into spans of 32 columns, which are numbered
// in reading order. A run is a stretch of a span's columns that each have a set pixel. Its pixels
// are connected, so it is one node of a forest, in which each region ends up as a tree.
// A tile is the spans of one workgroup. A page is as many spans as fit one binding.
#include "common.glsl"

layout(local_size_x = GROUP_SIZE) in;

PARAMETERS {
    // Width, height and depth of an image, in pixels.
    uvec3 extent;
    uint first_group;
    // The pages that are bound, each as its first span and a count. Invocations are for the first.
    uvec2 page;
    uvec2 earliest;
    uvec2 between;
    // The first pixel of the page, and the one after its last.
    uvec2 pixels;
    // The pixel, or the span's total, at which their binding starts.
    uint origin;
    // The low bits of a node, which say which run of its span it is.
    uint run_bits;
    // A tile is 2^tile_shift spans wide.
    uint tile_shift;
} p;

const uint GROUP = uint(GROUP_SIZE);

#define INVOCATION (GROUP_INDEX * GROUP + gl_LocalInvocationID.x)
#define COLUMNS ((p.extent.x + 31u) >> 5)
#define STRIPS ((p.extent.y + uint(STRIP - 1)) / uint(STRIP))
// A page has whole strips, or a part of one.
#define PAGE_COLUMNS min(COLUMNS, p.page.y)
#define TILE uvec2(1u << p.tile_shift, GROUP >> p.tile_shift)

// A page holds three arrays: each span's pixels as bits, a second word for each, and the nodes'
// parents. The second word has the lower row, or with one row, flags for number.comp's leaders.
#define BITS_AT(page, span) ((span) - page.x)
#define SECOND_AT(page, span) ((span) - page.x + page.y)
// All spans' first runs come first, and so on, which keeps the few that are used close together.
#define PARENT_AT(page, node) \
    (BITS_AT(page, span_of(node)) + (2u + ((node) & ~(~0u << p.run_bits))) * page.y)
// The upper and the lower row.
#define ROWS_IN(words, page, span) \
    uvec2(words[BITS_AT(page, span)], \
          words[STRIP == 1 ? BITS_AT(page, span) : SECOND_AT(page, span)])

// Nodes are numbered in reading order too, and none is zero.
uint node_of(uint span, uint run) {
    return ((span + 1u) << p.run_bits) + run;
}

uint span_of(uint node) {
    return (node >> p.run_bits) - 1u;
}

bool has_span(uvec2 page, uint span) {
    return span - page.x < page.y;
}

bool has_node(uvec2 page, uint node) {
    return has_span(page, span_of(node));
}

// A span's column, strip, and plane of the batch.
uvec3 place_of(uint span) {
    uint strip = span / COLUMNS, plane = strip / STRIPS;
    return uvec3(span - strip * COLUMNS, strip - plane * STRIPS, plane);
}

// Where a row of a span starts in the binding, and its pixels, which are none below the image.
uvec2 pixels_of(uvec3 place, int row) {
    uint x = 32u * place.x, y = uint(STRIP) * place.y + uint(row);
    uint start = (place.z * p.extent.y + min(y, p.extent.y - 1u)) * p.extent.x + x;
    return uvec2(start - p.origin, y < p.extent.y ? min(p.extent.x - x, 32u) : 0u);
}

uint count_of(uint flags) {
    highp int count = bitCount(flags);
    return uint(count);
}

uint lowest_bit(uint flags) {
    return flags & (0u - flags);
}

// The first bit of each stretch of ones.
uint starts_of(uint flags) {
    return flags & ~(flags << 1);
}

uint first_stretch(uint flags) {
    return flags & ~(flags + lowest_bit(flags));
}

// Which of a span's runs has the column of this one bit.
uint run_at(uvec2 rows, uint bit) {
    return count_of(starts_of(rows.x | rows.y) & (2u * bit - 1u)) - 1u;
}
