// Under an affine map, a patch reads only the box around its corners' quads: its footprint. A
// turned row crosses many cache lines, so a box of at most FOOTPRINT pixels a side is staged.

// Rows are copied as the aligned vectors that hold them. STAGED_PITCH keeps them where they lie in
// their words. Unless they are SKEWED, they all lie alike in their vectors too.
shared uint staged[(FOOTPRINT * STAGED_PITCH + 19) / 4];

struct Footprint {
    // Where the patch's first pixel lies in the source.
    uvec2 x, y;
    ivec2 low, size;
    // At most one is true. Otherwise the box is large, or some of it needs the border.
    bool fits, is_outside;
};

// With 16 bits of fraction, rounded down, and modulo 2^16.
int coarse(uvec2 value) {
    return int(value.y << 16 | value.x >> 16);
}

// How far a position moves from one pixel to the next, along an axis of the result.
ivec2 coarse_step(int along) {
    return ivec2(coarse(step_of(0, along)), coarse(step_of(1, along)));
}

Footprint footprint_of(ivec2 corner) {
    uvec2 x = position_of(corner, 0), y = position_of(corner, 1);
    ivec2 across = coarse_step(0) * (PATCH.x - 1), down = coarse_step(1) * (PATCH.y - 1);
    ivec2 whole = ivec2(x.y, y.y), part = ivec2(uvec2(x.x, y.x) >> 16);
    ivec2 low = whole + ((part + min(across, 0) + min(down, 0)) >> 16);
    // Each step was short by less than its last bit.
    ivec2 high = whole + ((part + max(across, 0) + max(down, 0) + PATCH.x + PATCH.y) >> 16) + 1;
    ivec2 size = high - low + 1;

    // Longer steps than these would overflow.
    uvec4 steps = uvec4(step_of(0, 0).y, step_of(0, 1).y, step_of(1, 0).y, step_of(1, 1).y) + 64u;
    bool is_known = (steps.x | steps.y | steps.z | steps.w) < 128u;
    bool is_inside = min(low.x, low.y) >= 0 && all(lessThan(high, p.source_size));
    bool is_outside = min(high.x, high.y) < 0 || any(greaterThanEqual(low, p.source_size));
    bool fits = is_inside && max(size.x, size.y) <= FOOTPRINT;
    return Footprint(x, y, low, size, is_known && fits, is_known && is_outside);
}

// `start` is the first byte in the source. Past the box, its last row and vector are loaded again.
void stage(uint start, uvec2 size) {
    const uint VECTORS = uint(FOOTPRINT * LANES + 30) / 16u, DOWN = uint(GROUP_SIZE) / VECTORS;
    const int TURNS = (FOOTPRINT - 1) / int(DOWN) + 1;
    uint top = gl_LocalInvocationIndex / VECTORS, column = gl_LocalInvocationIndex % VECTORS;
    // All loads are under way before the first is needed.
    uvec4 vectors[TURNS];
    uint skips[TURNS];
    FOR_UNROLLED(turn, TURNS) {
        uint row = top + uint(turn) * DOWN, offset = min(row, size.y - 1u) * uint(SOURCE.row);
        skips[turn] = (start + uint(SKEWED) * offset) % 16u;
        uint last = (skips[turn] + size.x * uint(LANES) - 1u) / 16u;
        vectors[turn] = source[(start + offset) / 16u + min(column, last)];
    }
    FOR_UNROLLED(turn, TURNS) {
        uint row = top + uint(turn) * DOWN;
        uint lead = 16u - skips[turn] + start % 4u + row * uint(STAGED_PITCH % 4);
        uint word = row * uint(STAGED_PITCH / 4) + lead / 4u + 4u * column;
        if (top < DOWN && (turn + 1 < TURNS || row < uint(FOOTPRINT))) {
            FOR_UNROLLED(i, 4) staged[word + uint(i)] = vectors[turn][i];
        }
    }
}

// A position in the staged box: its exact fractions, and then the byte at which it would lie if
// pixels could be split, with 16 bits of fraction. Unlike 64-bit sums, these need no carries. The
// byte is rough, but less the share of the fractions it rounds to that of the quad.
#define Place uvec3

uint byte_at(ivec2 position) {
    return uint(position.x) * uint(LANES) + uint(position.y) * uint(STAGED_PITCH);
}

Place place_step(int along) {
    return Place(step_of(0, along).x, step_of(1, along).x, byte_at(coarse_step(along)));
}

// Stages the box, and gives the place of the patch's first pixel.
Place stage_footprint(uint plane, Footprint box) {
    uint start = plane + uint(box.low.y * SOURCE.row + box.low.x * LANES);
    stage(start, uvec2(box.size));
    SHARED_BARRIER();
    ivec2 position = ivec2(coarse(box.x), coarse(box.y)) - (box.low << 16);
    const uint HALF = 1u << 15;
    return Place(box.x.x, box.y.x, byte_at(position) + ((16u + start % 4u) << 16) + HALF);
}

uvec2 staged_pair(uint word, uint byte) {
    // Without a zero that it cannot see, NVIDIA's compiler works out each word's address afresh.
    uint first = byte / 4u + gl_WorkGroupID.y + word;
    uvec3 words = uvec3(staged[first], staged[first + 1u], 0);
    if (starts_late(byte)) words.z = staged[first + 2u];
    return pair_from(words, byte);
}

void set_staged_pixel(inout uvec4 words, int x, Tile tile, Place place) {
    const uint PITCH = uint(STAGED_PITCH);
    const uvec2 SHARES = uvec2(LANES, PITCH) << (16 - WEIGHT_BITS);
    uvec2 far = place.xy >> (32 - WEIGHT_BITS);
    uint byte = (place.z - far.x * SHARES.x - far.y * SHARES.y) >> 16;
    uvec4 pairs = uvec4(staged_pair(0u, byte), staged_pair(PITCH / 4u, byte + PITCH % 4u));
    set_pixel(words, x, tile, Quad(ivec2(0), ONE - far, far, 0u), pairs);
}
