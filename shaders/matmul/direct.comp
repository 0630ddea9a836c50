#version 310 es
// An invocation sums one run of the result by itself. For products too small to fill a tile.
#include "operands.glsl"
#include "results.glsl"

void main() {
    uint index = GROUP_INDEX * uint(GROUP_SIZE) + gl_LocalInvocationID.x;
    uint runs = p.columns / uint(RUN), line = index / runs, batch = line / p.rows;
    uint column = (index - line * runs) * uint(RUN), row = line - batch * p.rows;
    if (batch < p.batches) {
        uvec3 starts = starts_of(batch);
        Row window = row_at(starts.x, row);
        prepare_taps();
        vec4 sums = vec4(0.0);
        for (uint tap = 0u; tap < p.depth; tap += 4u) {
            vec4 values = values_of(source_cell(window, tap));
            FOR_UNROLLED(i, RUN) {
#if CELL_COLUMNS > 1
                sums += values[i] * values_of(weight_cell(starts.y + column, tap + uint(i)));
#else
                uint start = starts.y + (column + uint(i)) * p.weight_strides.w;
                sums[i] += dot(values, values_of(weight_cell(start, tap)));
#endif
            }
        }
        store_run(starts.z, batch, row, column, sums);
    }
}
