#version 310 es
// Packs a tile's bytes into bits, and finds its regions in shared memory. An invocation has a span.
// With HYSTERESIS, bytes of 128 and more are strong.
#include "spans.glsl"
#include "flags.glsl"
#include "forest.glsl"
#include "joining.glsl"

OUTPUT(0) Page { uint page[]; };
INPUT(1) Pixels { uvec4 pixels[]; };

shared uvec2 tile_rows[GROUP];
shared uint parents[16u * GROUP];

// Nodes have numbers of the tile's own here, in the same order.
uint tile_node(uint lane, uint run) {
    return 16u * (lane + 1u) + run;
}

// The first runs of neighbouring spans lie in different banks.
#define PARENT(node) parents[((node) & 15u) * GROUP + ((node) >> 4) - 1u]

uint word_of_node(uint node) {
    uint word = ROOT;
    if (node != STRONG) word = PARENT(node);
    return word;
}

void shorten(uint node, uint ancestor) {
    PARENT(node) = ancestor;
}

// So the root of a region is its first run in the tile.
bool precedes(uint node, uint other) {
    return node < other;
}

uint link(uint root, uint parent) {
    return atomicCompSwap(PARENT(root), ROOT | root, parent);
}

void join(uint run, uint other_run) {
    unite(run, other_run);
}

// Of some bytes, at most 32: flags for those that are set, and for those that are strong.
uvec2 flags_in(uvec2 bytes) {
    uint last = (p.pixels.y - p.origin - 1u) >> 4, skip = bytes.x & 15u;
    uvec4 a = pixels[bytes.x >> 4], b = pixels[min((bytes.x >> 4) + 1u, last)], c = uvec4(0u);
    if (skip != 0u) c = pixels[min((bytes.x >> 4) + 2u, last)];
    const uint TOPS = HYSTERESIS != 0 ? 0x80808080u : 0u;
    uvec2 low = uvec2(flags_of(a), flags_of(a & TOPS));
    low |= uvec2(flags_of(b), flags_of(b & TOPS)) << 16;
    uvec2 high = uvec2(0u);
    if (skip != 0u) high = uvec2(flags_of(c), flags_of(c & TOPS));
    uint wanted = bytes.y > 0u ? ~0u >> (32u - bytes.y) : 0u;
    return (low >> skip | high << 16 << (16u - skip)) & wanted;
}

uvec2 place_in_tile(uint lane) {
    return uvec2(lane & (TILE.x - 1u), lane >> p.tile_shift);
}

void main() {
    uint lane = gl_LocalInvocationID.x, across = (PAGE_COLUMNS + TILE.x - 1u) >> p.tile_shift;
    uvec2 corner = uvec2(GROUP_INDEX % across, GROUP_INDEX / across) * TILE;
    uvec2 in_tile = place_in_tile(lane);
    uint first_span = p.page.x + corner.y * PAGE_COLUMNS + corner.x;
    uint span = first_span + in_tile.y * PAGE_COLUMNS + in_tile.x;
    bool exists = all(lessThan(corner + in_tile, uvec2(PAGE_COLUMNS, p.page.y / PAGE_COLUMNS)));
    uvec3 place = place_of(span);

    uvec2 upper = uvec2(0u), lower = uvec2(0u);
    if (exists) {
        upper = flags_in(pixels_of(place, 0));
        lower = STRIP == 1 ? upper : flags_in(pixels_of(place, 1));
    }
    uvec2 rows = uvec2(upper.x, lower.x);
    tile_rows[lane] = rows;
    uint runs = 0u;
    for (uint left = rows.x | rows.y; left != 0u; left ^= first_stretch(left)) {
        uint node = tile_node(lane, runs++);
        PARENT(node) = (first_stretch(left) & (upper.y | lower.y)) != 0u ? STRONG : ROOT | node;
    }
    SHARED_BARRIER();

    UNROLL for (int neighbour = FIRST_IN_PLANE; neighbour < NEIGHBOURS; neighbour++) {
        ivec3 offset = offset_to(neighbour);
        uvec2 reached = in_tile + uvec2(offset.xy);
        if (runs > 0u && all(lessThan(reached, TILE)) && is_neighbour(place, offset)) {
            uint other = reached.y * TILE.x + reached.x;
            join_spans(rows, tile_node(lane, 0u), tile_rows[other], tile_node(other, 0u), offset);
        }
    }
    SHARED_BARRIER();

    uint leaders = 0u;
    for (uint run = 0u; run < runs; run++) {
        uint root = find(tile_node(lane, run));
        uvec2 home = place_in_tile((root >> 4) - 1u);
        uint word = node_of(first_span + home.y * PAGE_COLUMNS + home.x, root & 15u);
        if (root == tile_node(lane, run)) {
            word |= ROOT;
            leaders |= 1u << run;
        }
        page[PARENT_AT(p.page, node_of(span, run))] = root == STRONG ? STRONG : word;
    }
    if (exists) {
        page[BITS_AT(p.page, span)] = rows.x;
        page[SECOND_AT(p.page, span)] = STRIP == 1 ? leaders : rows.y;
    }
}
