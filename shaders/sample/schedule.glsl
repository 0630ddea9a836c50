// How the output is shared out. A cell is the LANES neighbouring channels that are loaded together.
// An invocation makes a tile: the same RUN pixels' cells in each of ROWS rows. The driver computes
// what they have in common only once: addresses, weights, and the taps that windows share.
#include "arithmetic.glsl"
#include "addresses.glsl"

// What `jit` has joined to the loads and stores: `fused_load`, `fused_store` and `fused_margin`.
#ifdef MARGIN_BINDING
INPUT(MARGIN_BINDING) Table { uvec4 table[]; };
#endif
#ifdef LOADS_AT_TAPS
// The column, row and picture at which `fused_load` reads its other planes.
uvec3 tap_place;
#endif
#ifdef FUSED_LOAD
#include "fused"
#else
#define FUSED_LOAD 0
#define FUSED_STORE 0
#endif

layout(local_size_x = GROUP_SIZE) in;

const uint CELLS_PER_PIXEL = uint(CHANNELS / LANES);

// STACK neighbouring invocations take turns at the rows of a band.
const uvec2 BLOCK = uvec2(RUN, STACK * ROWS);

struct Tile {
    // In the result, and in the source.
    uint plane, source_plane;
    bool is_blank;
    ivec2 corner;
    // The last band moves up to fit the image, and leaves offsets below this to others.
    int overlap;
    // Which of a pixel's cells. Pixels of several have runs of one.
    uint cell;
    // That cell of a constant border, with its lanes in the source's order.
    uvec4 constant;
};

// A lane's position along the tensor's channel axis.
uint channel_of(Tile tile, int lane) {
    return tile.plane % uint(PLANAR_CHANNELS) + tile.cell * uint(LANES) + uint(lane);
}

#if defined(CONSTANT_BINDING) && PASS != FINISH
// From byte `p.constant` on, with CONSTANT_STRIDES between pictures and between channels.
INPUT(CONSTANT_BINDING) Constants { uint constants[]; };

uvec4 constant_of(Tile tile) {
    uvec4 words = uvec4(0);
    uint start = p.constant + tile.plane / uint(PLANAR_CHANNELS) * uint(CONSTANT_STRIDES.x);
    UNROLL for (int lane = 0; lane < LANES; lane++) {
        uint byte = start + channel_of(tile, lane) * uint(CONSTANT_STRIDES.y);
        uint bits = constants[byte / 4u] >> (BYTES_OF(DTYPE) < 4 ? byte % 4u * 8u : 0u);
        set_lane(DTYPE, words, stored_lane(SOURCE, lane), bits & mask_of(DTYPE));
    }
    return words;
}
#else
#define constant_of(tile) uvec4(p.constant)
#endif

Tile tile_at(uint plane, ivec2 corner, int overlap, uint cell) {
    Tile tile = Tile(plane, plane, false, corner, overlap, cell, uvec4(0));
#ifdef PICTURE_ITEMS
    Origin origin = load_item(plane / uint(PLANAR_CHANNELS));
    tile.source_plane = origin.picture * uint(PLANAR_CHANNELS) + plane % uint(PLANAR_CHANNELS);
    tile.is_blank = origin.is_blank;
#endif
    tile.constant = constant_of(tile);
    return tile;
}

// Tile `i` of the launch's share.
Tile tile_of(uint i) {
    uvec2 blocks = (p.output_size - 1u) / BLOCK + 1u;
    uint index = p.first + i, block = index / (uint(STACK) * CELLS_PER_PIXEL);
    uint band = block / blocks.x, plane = band / blocks.y;
    uvec2 start = uvec2(block - band * blocks.x, band - plane * blocks.y) * BLOCK;
    uint top = min(start.y, p.output_size.y - BLOCK.y) + index % uint(STACK);
    uint cell = index / uint(STACK) % CELLS_PER_PIXEL;
    return tile_at(plane, ivec2(start.x, top), int(start.y - top), cell);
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

// From the start of the binding to a tile's plane, in bytes.
uint plane_of(Tile tile) {
    return p.source_origin + start_of(SOURCE, tile.source_plane);
}

// From the start of the binding to a tap's row, in whole units that divide the pitch.
uint row_of(Tile tile, ivec2 tap, uint unit) {
    return plane_of(tile) / unit + uint(source_of(tap).y * (SOURCE.row >> findLSB(unit)));
}

// From there to its cell, in bytes.
uint column_of(Tile tile, ivec2 tap) {
    return cell_in_row(SOURCE, source_of(tap).x, tile.cell);
}

#if PASS == ACCUMULATE
#include "accumulate.glsl"
#elif PASS == IN_PATCHES
#include "patches.glsl"
#else
#include "write.glsl"
#endif
