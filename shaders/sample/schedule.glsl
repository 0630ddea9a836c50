// How the output is shared out. A cell is the LANES neighbouring channels that are loaded together.
// An invocation makes a tile: the same RUN pixels' cells in each of ROWS rows. The driver computes
// what they have in common only once: addresses, weights, and the taps that windows share.
#include "arithmetic.glsl"
#include "placement.glsl"

layout(local_size_x = GROUP_SIZE) in;

const uint CELLS_PER_PIXEL = uint(CHANNELS / LANES);

// STACK neighbouring invocations take turns at the rows of a band.
const uvec2 BLOCK = uvec2(RUN, STACK * ROWS);

struct Tile {
    uint plane;
    ivec2 corner;
    // The last band moves up to fit the image, and leaves offsets below this to others.
    int overlap;
    // Which of a pixel's cells. Pixels of several have runs of one.
    uint cell;
};

// Tile `i` of the launch's share.
Tile tile_of(uint i) {
    uvec2 blocks = (p.output_size - 1u) / BLOCK + 1u;
    uint index = p.first + i, block = index / (uint(STACK) * CELLS_PER_PIXEL);
    uint band = block / blocks.x, plane = band / blocks.y;
    uvec2 start = uvec2(block - band * blocks.x, band - plane * blocks.y) * BLOCK;
    uint top = min(start.y, p.output_size.y - BLOCK.y) + index % uint(STACK);
    uint cell = index / uint(STACK) % CELLS_PER_PIXEL;
    return Tile(plane, ivec2(start.x, top), int(start.y - top), cell);
}

// A lane's position along the tensor's channel axis.
uint channel_of(Tile tile, int lane) {
    return tile.plane % uint(PLANAR_CHANNELS) + tile.cell * uint(LANES) + uint(lane);
}

// The pixel that a tap reads; any will do for one that is the border's constant.
ivec2 source_of(ivec2 tap) {
    if (CONTAINED == 1 && RAGGED == 0) return tap;
    // The last run of a row may reach past its end.
    if (CONTAINED == 1) return ivec2(min(tap.x, p.source_size.x - 1), tap.y);
    // The two usual borders take an instruction or two, and no branch.
    if (BORDER == CONSTANT) return ivec2(min(uvec2(tap), uvec2(p.source_size - 1)));
    if (BORDER == REPLICATE) return clamp(tap, ivec2(0), p.source_size - 1);
    // So does a mirror, for taps that are less than the image's size outside it.
    if (NEAR == 1 && (BORDER == REFLECT || BORDER == REFLECT101)) {
        const int REPEATED = int(BORDER == REFLECT);
        ivec2 past_end = 2 * (p.source_size - 1) + REPEATED - tap;
        return max(min(max(tap, -REPEATED - tap), past_end), 0);
    }
    return ivec2(
        border_source(tap.x, p.source_size.x, BORDER),
        border_source(tap.y, p.source_size.y, BORDER));
}

bool is_constant(ivec2 tap) {
    return BORDER == CONSTANT && any(greaterThanEqual(uvec2(tap), uvec2(p.source_size)));
}

#if FILLS > 0 && STEP != FINISH
INPUT(2) Fills { uint fills[]; };

// The constant of a lane, where zero points differ. See the host's `Border`.
uint constant_of(Tile tile, int lane) {
    uint channel = tile.plane * uint(CHANNELS) + tile.cell * uint(LANES) + uint(lane);
    return fills[channel / uint(FILL_EVERY) % uint(FILLS)];
}
#else
#define constant_of(tile, lane) p.constant
#endif

// From the start of the binding to a tap's row, in units of so many bytes that divide a row.
uint row_of(Tile tile, ivec2 tap, uint unit) {
    uint plane = start_of(SOURCE, tile.plane) - p.source_offset;
    return plane / unit + uint(source_of(tap).y * (SOURCE.row >> findLSB(unit)));
}

// From there to its cell, in bytes.
uint column_of(Tile tile, ivec2 tap) {
    return cell_in_row(SOURCE, source_of(tap).x, tile.cell);
}

#if STEP == ACCUMULATE
#include "accumulate.glsl"
#else
#include "write.glsl"
#endif
