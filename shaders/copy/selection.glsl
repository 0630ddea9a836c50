// The part of a source offset that a gather's indices give. From entry SELECTED_AXES on, the table
// holds the length, stride and channel step of the DEPTH axes that they select along; a plain move
// has none. With RAISES, a shader ends with `report_misses`.

#ifndef CHANNEL_RANK
#define CHANNEL_RANK 0
#endif
#ifndef INDICES_BINDING
#define INDICES_BINDING 3
#define ERROR_FLAG_BINDING 4
#endif

#if DEPTH > 0
INPUT(INDICES_BINDING) Indices { uint data[]; } indices;
#include "indices.glsl"
#endif

#if RAISES
OUTPUT(ERROR_FLAG_BINDING) ErrorFlag { coherent uint raised; } error_flag;
#endif

// A store in the midst of the loads would keep them from being in flight together.
bool missed_any = false;

#if CHANNEL_RANK > 0
// What the last tuple adds to the source's channel.
uint selected_channel;
#endif

// Adds what the tuple at `index_offset` selects, and says whether it is out of range.
bool look_up(uint index_offset, inout uint offset) {
    bool missing = false;
#if CHANNEL_RANK > 0
    selected_channel = 0u;
#endif
#if DEPTH > 0
    UNROLL for (int level = 0; level < DEPTH; ++level) {
        uvec4 axis = table[SELECTED_AXES + level];
        uint index = index_at(p.index_start + index_offset + uint(level * INDEX_BYTES), axis.x);
        missing = missing || index >= axis.x;
        offset += index * axis.y;
#if CHANNEL_RANK > 0
        selected_channel += index * axis.z;
#endif
    }
#endif
    missed_any = missed_any || missing;
    return missing;
}

void report_misses() {
#if RAISES
    if (missed_any) error_flag.raised = 1u;
#endif
}
