#version 310 es
// Writes the `picks` with which shuffle.comp gathers along a short axis. A tile is whole blocks,
// and a block is the rows of that axis, in the source, or those chosen, in the destination.
#include "common.glsl"

layout(local_size_x = GROUP_SIZE) in;

INPUT(0) Table { uvec4 table[]; };
OUTPUT(1) Picks { uvec2 data[]; } picks;

PARAMETERS {
    uint first_group;
    uint index_start;
    uint fill;
    uint grain;
    uint plane;
    uint slot_count;
    uint block_count;
    // From one block to the next, among the tile's slots.
    uint source_pitch;
    uint dest_pitch;
    uint row_bytes;
    uint dest_rows;
} p;

const int SELECTED_AXES = 0;
#define INDICES_BINDING 2
#define ERROR_FLAG_BINDING 3
#include "selection.glsl"

uint address_for(uint dest_byte) {
    uint block = min(dest_byte / p.dest_pitch, p.block_count - 1u);
    uint along = dest_byte % p.dest_pitch;
    uint byte = block * p.source_pitch + along % p.row_bytes;
    bool missing = look_up(min(along / p.row_bytes, p.dest_rows - 1u) * uint(INDEX_BYTES), byte);
    if (missing) return 16u * p.plane + (dest_byte & 3u);
    return (((byte >> 2) & 3u) * p.plane + (byte >> 4)) * 4u + (byte & 3u);
}

void main() {
    uint number = GROUP_INDEX * uint(GROUP_SIZE) + gl_LocalInvocationID.x;
    uint first = number % p.slot_count * 16u + number / p.slot_count * 4u * p.grain;
    uvec4 addresses;
    UNROLL for (int k = 0; k < 4; ++k) addresses[k] = address_for(first + uint(k) * p.grain);
    picks.data[number] = addresses.xz | (addresses.yw << 16);
    report_misses();
}
