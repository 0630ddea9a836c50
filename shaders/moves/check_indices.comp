#version 310 es
// Raises an alarm if any index is out of range. Indices come in tuples of DEPTH, one for each
// length in the table.
#include "common.glsl"

layout(local_size_x = GROUP_SIZE) in;

INPUT(0) Lengths { uint data[]; } lengths;
INPUT(1) Indices { uint data[]; } indices;
OUTPUT(2) Alarm { uint raised; } alarm;

PARAMETERS {
    uint first_group;
    uint index_start;
    uint index_count;
} p;

#include "indices.glsl"

void main() {
    bool missing = false;
    UNROLL for (uint turn = 0u; turn < uint(TURNS); ++turn) {
        uint number = (GROUP_INDEX * uint(TURNS) + turn) * uint(GROUP_SIZE) + gl_LocalInvocationID.x;
        number = min(number, p.index_count - 1u);
        uint count = lengths.data[number % uint(DEPTH)];
        uint index = index_at(p.index_start + number * uint(INDEX_BYTES), count);
        missing = missing || index >= count;
    }
    if (missing) atomicOr(alarm.raised, 1u);
}
