#version 310 es
#include "common.glsl"

#ifndef INVOCATIONS
#define INVOCATIONS 64
#endif
#ifndef SHARED_WORDS
#define SHARED_WORDS 1
#endif

layout(local_size_x = INVOCATIONS) in;
PARAMETERS { uint first_group; uint count; uint step; uint spins; } p;
INPUT(0) Source { uint source[]; };
OUTPUT(1) Dest { uint dest[]; };
shared uint unused[SHARED_WORDS];

// Adds `step` to each word. Spinning only takes time.
void main() {
    uint i = GROUP_INDEX * uint(INVOCATIONS) + gl_LocalInvocationID.x;
    if (i >= p.count) return;
    uint noise = i;
    for (uint spin = 0u; spin < p.spins; spin++) noise = noise * noise + spin;
    if (p.spins == ~0u) unused[0] = noise;
    dest[i] = source[i] + p.step + (noise & p.spins >> 31);
}
