#version 310 es
// Turns each tuple of indices into one position, counted through all the axes that it selects
// along. A tuple out of range gives ~0u.
#include "common.glsl"

layout(local_size_x = GROUP_SIZE) in;

INPUT(0) Table { uvec4 table[]; };
OUTPUT(1) Positions { uint data[]; } positions;

PARAMETERS {
    uint first_group;
    uint tuple_count;
    uint index_start;
    uint position_start;
} p;

const int SELECTED_AXES = 0;
#define INDICES_BINDING 2
#define ERROR_FLAG_BINDING 3
#include "selection.glsl"

void main() {
    uint number = GROUP_INDEX * uint(GROUP_SIZE) + gl_LocalInvocationID.x, position = 0u;
    if (number < p.tuple_count) {
        bool missing = look_up(number * uint(DEPTH * INDEX_BYTES), position);
        positions.data[p.position_start + number] = missing ? ~0u : position;
    }
    report_misses();
}
