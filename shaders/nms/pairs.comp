#version 310 es
// A workgroup compares a tile of the round's candidates with a tile of rivals, which have better
// scores. The first `own_tiles` of those are the round's own, whose fate is open: so each candidate
// gets a flag for each rival that would suppress it. The rest are a page of the boxes kept so far.
#define OWN_PARAMETERS uint turn, max_output, page_first, own_tiles, rival_tiles;
#include "candidates.glsl"
#include "iou.glsl"

INPUT(0) States { State states[]; };
OUTPUT(1) Candidates { Candidate candidates[]; };
INPUT(2) Kept { Candidate kept[]; };
// By tile, then by tile of rivals, then by candidate.
OUTPUT(3) Mask { uvec4 mask[]; };

shared vec4 rival_boxes[TILE];
// The bits of the class, and then of the area.
shared uvec3 rival_facts[TILE];

// The invocation's own candidate, and the number of rivals that it has in this tile.
vec4 box;
uvec2 class_bits;
uint rivals, iou_limit;

void share_rival(vec4 corners, uvec2 its_class) {
    rival_boxes[LOCAL] = corners;
    rival_facts[LOCAL] = uvec3(its_class, floatBitsToUint(area_of(corners.zw - corners.xy)));
}

uint flags_from(uint first) {
    float area = area_of(box.zw - box.xy);
    uint flags = 0u;
    for (uint i = first; i < min(first + 32u, rivals); i++) {
        uvec3 facts = rival_facts[i];
        bool overlaps = iou_exceeds(box, rival_boxes[i], area + uintBitsToFloat(facts.z), iou_limit);
        flags |= uint(overlaps && facts.xy == class_bits) << (i - first);
    }
    return flags;
}

void main() {
    uint tile = IMAGE_GROUP / p.rival_tiles, rival_tile = IMAGE_GROUP % p.rival_tiles;
    uint count = states[AT(0, 0u)].counts[p.turn], stop = states[AT(0, 0u)].stop;
    iou_limit = states[AT(0, 0u)].iou_limit;
    bool is_own = rival_tile < p.own_tiles;
    uint first_rival = (is_own ? rival_tile : rival_tile - p.own_tiles) * TILE;
    bool has_rivals = is_own ? rival_tile <= tile : p.page_first + first_rival < count;
    if (has_rivals && p.first + tile * TILE < stop && count < p.max_output) {
        // Other workgroups write `is_suppressed`, so no candidate is read whole.
        uint own = tile * TILE + LOCAL, rival = first_rival + LOCAL;
        box = candidates[AT(1, own)].box;
        class_bits = candidates[AT(1, own)].class_bits;
        if (is_own) share_rival(candidates[AT(1, rival)].box, candidates[AT(1, rival)].class_bits);
        else share_rival(kept[AT(2, rival)].box, kept[AT(2, rival)].class_bits);
        SHARED_BARRIER();

        rivals = p.first + own < stop ? (is_own ? own : count - p.page_first) - first_rival : 0u;
        uvec4 flags = uvec4(flags_from(0u), flags_from(32u), flags_from(64u), flags_from(96u));
        if (is_own) mask[AT(3, tile * p.own_tiles * TILE + rival)] = flags;
        else if (flags != uvec4(0u)) atomicOr(candidates[AT(1, own)].is_suppressed, 1u);
    }
}
