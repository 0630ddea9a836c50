// What the steps share. They work on cells: the LANES neighbouring channels of a pixel that are
// loaded together.
#if !HINTS
#undef UNROLL
#define UNROLL
#endif
#include "arithmetic.glsl"

layout(local_size_x = GROUP_SIZE) in;

#define CELL_BYTES (LANES * BYTES_OF(DTYPE))
const uint CELLS_PER_PIXEL = uint(CHANNELS / LANES);

struct Place {
    uint plane;
    ivec2 pixel;
    uint cell;
};

Place place_in_row(uint plane, uint y, uint cell) {
    return Place(plane, ivec2(cell / CELLS_PER_PIXEL, y), cell % CELLS_PER_PIXEL);
}

// Cell `i` of the launch's share. Any beyond its end repeat the last.
Place place_of(uint i) {
    uint cell = p.first + min(i, p.count - 1u), row_cells = p.output_size.x * CELLS_PER_PIXEL;
    uint row = cell / row_cells, plane = row / p.output_size.y;
    return place_in_row(plane, row - plane * p.output_size.y, cell - row * row_cells);
}

// The pixel that a tap reads, or a negative number for the border's constant.
ivec2 source_of(ivec2 tap) {
    if (CONTAINED == 1) return tap;
    return ivec2(
        border_source(tap.x, p.source_size.x, BORDER),
        border_source(tap.y, p.source_size.y, BORDER));
}

bool is_constant(ivec2 source) {
    return BORDER == CONSTANT && (source.x < 0 || source.y < 0);
}

// Bytes from the start of the binding to a cell's row (y), and from there to the cell (x).
uvec2 address_of(Place place, ivec2 source) {
    uvec2 at = uvec2(BORDER == CONSTANT ? max(source, 0) : source), size = uvec2(p.source_size);
    uint row_bytes = size.x * CELLS_PER_PIXEL * uint(CELL_BYTES);
    uint row = (place.plane * size.y + at.y) * row_bytes - p.source_offset;
    return uvec2((at.x * CELLS_PER_PIXEL + place.cell) * uint(CELL_BYTES), row);
}

#if STEP == ACCUMULATE
#include "accumulate.glsl"
#else
#include "write.glsl"
#endif
