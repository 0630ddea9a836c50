#version 310 es
// Writes each image's count, and the indices of its kept boxes followed by -1.
#define OWN_PARAMETERS uint turn;
#include "candidates.glsl"

INPUT(0) States { State states[]; };
INPUT(1) Kept { Candidate kept[]; };
OUTPUT(2) Indices { uint indices[]; };
OUTPUT(3) Counts { uint counts[]; };

void main() {
    uint own = IMAGE_GROUP * TILE + LOCAL, count = states[AT(0, 0u)].counts[p.turn], index = ~0u;
    if (own >= p.size) return;
    if (p.first + own < count) index = kept[AT(1, own)].index;
    indices[AT(2, own)] = index;
    if (p.first + own == 0u) counts[AT(3, 0u)] = count;
}
