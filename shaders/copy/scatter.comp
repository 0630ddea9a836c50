#version 310 es
// Writes each grain of the values to the place that its position names. Two that have the same
// place must be equal, or be whole elements of one word.
//
// The table holds RANK axes that locate a grain in the destination and in the values, as many that
// locate its position, and SELECTED_RANK axes that turn a position into an offset.
#include "common.glsl"
#include "bytes.glsl"

layout(local_size_x = GROUP_SIZE) in;

INPUT(0) Table { uvec4 table[]; };
OUTPUT(1) Dest { GRAIN_TYPE data[]; } dest;
INPUT(2) Values { GRAIN_TYPE data[]; } values;
// ~0u writes nothing.
INPUT(3) Positions { uint data[]; } positions;

PARAMETERS {
    uint first_group;
    uint grain_count;
    uint dest_start;
    uint value_start;
    uint position_start;
    // What lies past these bytes of the destination is left to another pass.
    uint pass_bytes;
} p;

#include "axes.glsl"

const uint UNIT_BYTES = uint(max(GRAIN, 4));

void main() {
    uint offsets[TURNS];
    GRAIN_TYPE grains[TURNS];
    uint first = GROUP_INDEX * uint(TURNS * GROUP_SIZE) + gl_LocalInvocationID.x;
    UNROLL for (int turn = 0; turn < TURNS; ++turn) {
        // Grains past the last repeat it, so that loads need no branch.
        uint number = first + uint(turn * GROUP_SIZE), index = min(number, p.grain_count - 1u);
        uvec2 place = uvec2(p.dest_start, p.value_start) + locate(0, RANK, index);
        uint position = positions.data[(p.position_start + locate(RANK, RANK, index).x) >> 2];
        uint offset = place.x + locate(2 * RANK, SELECTED_RANK, position).x;
        offsets[turn] = number == index && position != ~0u ? offset : ~0u;
        grains[turn] = values.data[place.y / UNIT_BYTES];
#if GRAIN < 4
        grains[turn] >>= (place.y & 3u) * 8u;
#endif
    }
    UNROLL for (int turn = 0; turn < TURNS; ++turn) {
        uint offset = offsets[turn];
        if (offset < p.pass_bytes) {
#if GRAIN < 4
            uint shift = (offset & 3u) * 8u, mask = (~0u >> (32 - 8 * GRAIN)) << shift;
            MERGE_WORD(dest.data[offset >> 2], grains[turn] << shift, mask)
#else
            dest.data[offset / UNIT_BYTES] = grains[turn];
#endif
        }
    }
}
