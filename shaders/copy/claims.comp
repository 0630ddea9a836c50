#version 310 es
// Leaves one of each position. First each writes its own number in a word that stands for that
// position, where one of them stays. Then, with DROPS, those that find another's there become ~0u.
#include "common.glsl"

layout(local_size_x = GROUP_SIZE) in;

#if DROPS
OUTPUT(0) Positions { uint data[]; } positions;
INPUT(1) Claims { uint data[]; } claims;
#else
INPUT(0) Positions { uint data[]; } positions;
OUTPUT(1) Claims { uint data[]; } claims;
#endif

PARAMETERS {
    uint first_group;
    uint count;
    uint position_start;
    uint first_number;
    // The positions that have a word in this pass.
    uint first_claim;
    uint claim_count;
} p;

void main() {
    uint index = GROUP_INDEX * uint(GROUP_SIZE) + gl_LocalInvocationID.x;
    if (index >= p.count) return;
    uint place = p.position_start + index, number = p.first_number + index;
    uint claim = positions.data[place] - p.first_claim;
    if (claim >= p.claim_count) return;
#if DROPS
    if (claims.data[claim] != number) positions.data[place] = ~0u;
#else
    claims.data[claim] = number;
#endif
}
