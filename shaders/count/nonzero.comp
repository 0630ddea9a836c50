#version 310 es
// Finds the true bytes of a mask. Each workgroup has a share of it, and takes a tile at a time. One
// launch counts each share, and the next, with WRITES, puts the positions after all earlier ones.
#include "common.glsl"
#include "flags.glsl"

layout(local_size_x = GROUP_SIZE) in;

INPUT(0) Mask { uvec4 data[]; } mask;
// Two words that take turns to carry the total from one part of a long mask to the next, and then
// the count of each share.
OUTPUT(1) Counts { uint data[]; } counts;
#if WRITES
OUTPUT(2) Positions { uint data[]; } positions;
#endif

PARAMETERS {
    uint first_group;
    uint byte_count;
    uint share_bytes;
    uint part;
    uint first_position;
    // The positions that are bound in this pass.
    uint pass_start;
    uint pass_count;
} p;

const uint GROUP = uint(GROUP_SIZE);
const uint CARRIES = 2u;
// An invocation's bytes of a tile give a word of flags.
const uint TILE_BYTES = 32u * GROUP;

#define Term uint
#include "prefix_sum.glsl"

// Those of this invocation's bytes in the tile that starts at a byte.
uint flags_in(uint tile) {
    uint start = min(tile + 32u * gl_LocalInvocationID.x, p.byte_count);
    uint last = (p.byte_count - 1u) >> 4, left = p.byte_count - start;
    uint low = flags_of(mask.data[min(start >> 4, last)]);
    uint high = flags_of(mask.data[min((start >> 4) + 1u, last)]);
    return (low | high << 16) & (left < 32u ? (1u << (left & 31u)) - 1u : ~0u);
}

#if WRITES
// For each invocation: its flags, and where its first position goes.
shared uvec2 found[GROUP];

void write_share(uint first, uint end) {
    uint lane = gl_LocalInvocationID.x;
    uint earlier = lane == 0u && p.part > 0u ? counts.data[p.part & 1u] : 0u;
    for (uint group = lane; group < GROUP_INDEX; group += GROUP) {
        earlier += counts.data[CARRIES + group];
    }
    uint total = prefix_sum(earlier).total;
    for (uint tile = first; tile < end; tile += TILE_BYTES) {
        uint flags = flags_in(tile);
        Sums sums = prefix_sum(uint(bitCount(flags)));
        found[lane] = uvec2(flags, total + sums.earlier - p.pass_start);
        total += sums.total;
        SHARED_BARRIER();
        // Neighbours take neighbouring bytes now, so that their stores are neighbours too.
        uint bit = 1u << (lane & 31u);
        for (uint byte = lane; byte < (sums.total > 0u ? TILE_BYTES : 0u); byte += GROUP) {
            uvec2 word = found[byte >> 5];
            uint place = word.y + uint(bitCount(word.x & (bit - 1u)));
            if ((word.x & bit) != 0u && place < p.pass_count) {
                positions.data[place] = p.first_position + tile + byte;
            }
        }
    }
    if (lane == 0u && end == p.byte_count) counts.data[~p.part & 1u] = total;
}
#endif

void main() {
    uint first = GROUP_INDEX * p.share_bytes, end = min(first + p.share_bytes, p.byte_count);
#if WRITES
    write_share(first, end);
#else
    uint count = 0u;
    for (uint tile = first; tile < end; tile += TILE_BYTES) count += uint(bitCount(flags_in(tile)));
    uint total = prefix_sum(count).total;
    if (gl_LocalInvocationID.x == 0u) counts.data[CARRIES + GROUP_INDEX] = total;
#endif
}
