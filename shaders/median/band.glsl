// A band of the source, already padded: the window of a result starts at the result's own place.
// Rows are flat, and start at words. The includer defines OWN_PARAMETERS.
#include "common.glsl"
#include "dtypes.glsl"
#include "loops.glsl"

layout(local_size_x = THREADS) in;

PARAMETERS {
    // The results: elements, rows, slices, volumes.
    uvec4 extent;
    // The words from one row, one slice and one volume to the next.
    uvec3 source;
    uint first_group;
    uvec3 dest;
    uint dest_start;
    // The blocks along a row, down a slice and through a volume.
    uvec3 grid;
    uvec2 by_grid_width;
    uvec2 by_grid_height;
    uvec2 by_grid_depth;
    OWN_PARAMETERS
} p;

INPUT(0) Source { uint source[]; };
OUTPUT(1) Dest { uint dest[]; };

const uint PER_WORD = uint(4 / BYTES_OF(SOURCE));

// Where a block starts: element, row, slice, volume.
uvec4 block_origin(uint index, uvec3 size) {
    uint row = divide(index, p.by_grid_width);
    uint slice = divide(row, p.by_grid_height);
    uint volume = divide(slice, p.by_grid_depth);
    return uvec4((uvec3(index, row, slice) - uvec3(row, slice, volume) * p.grid) * size, volume);
}

// The first word of a place's row.
uint row_start(uvec3 pitches, uvec4 place) {
    return place.y * pitches.x + place.z * pitches.y + place.w * pitches.z;
}

void store(uvec4 place, uint word) {
    uint index = p.dest_start + row_start(p.dest, place) + place.x / PER_WORD;
    if (all(lessThan(place, p.extent))) dest[index] = word;
}
