#version 310 es
// Raises a gather's error flag if an index is out of range.
// With ZEROES, a lone workgroup clears it first.
#include "common.glsl"

layout(local_size_x = GROUP_SIZE) in;

INPUT(0) Table { uvec4 table[]; };

PARAMETERS {
    uint first_group;
    uint tuple_count;
    uint index_start;
    uint fill;
} p;

const int SELECTED_AXES = 0;
#define INDICES_BINDING 1
#define ERROR_FLAG_BINDING 2
#include "selection.glsl"

const uint IN_FLIGHT = 8u;

void main() {
#if ZEROES
    if (gl_LocalInvocationID.x == 0u) error_flag.raised = 0u;
    memoryBarrierBuffer();
    SHARED_BARRIER();
#endif
    uint first = GROUP_INDEX * uint(TUPLES_PER_GROUP), offset = 0u;
    uint end = min(first + uint(TUPLES_PER_GROUP), p.tuple_count);
    for (first += gl_LocalInvocationID.x; first < end; first += IN_FLIGHT * uint(GROUP_SIZE)) {
        UNROLL for (uint turn = 0u; turn < IN_FLIGHT; ++turn) {
            uint number = min(first + turn * uint(GROUP_SIZE), end - 1u);
            look_up(number * uint(DEPTH * INDEX_BYTES), offset);
        }
    }
    report_misses();
}
