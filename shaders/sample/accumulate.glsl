// Adds the taps that lie in the bound page of the source to each element's sum. Tiles are single
// elements, and a team of one invocation, or of many, works on each.
INPUT(0) Source { uint source[]; };
OUTPUT(1) Sums { Sum sums[]; };

shared Sum parts[GROUP_SIZE];

// Float sums are taken in batches, so that rounding errors stay small.
const uint BATCH = uint(128 * TEAM);

Sum add_tap(Sum sum, Tile tile, Window window, ivec2 tap) {
    ivec2 pixel = window.first + tap;
    uvec2 weights = weights_of(window, tap);
    uint byte = row_of(tile, pixel, 1u) + column_of(tile, pixel), bits = tile.constant.x;
    if (is_constant(pixel)) {
        if (p.is_first_page == 0u) return sum;
    } else {
        if (byte / 4u >= uint(source.length())) return sum;
        bits = source[byte / 4u] >> (byte % 4u * 8u);
    }
    Sum row = add_at(tap.x, EMPTY, term_of(bits & mask_of(DTYPE)), weights.x);
    return add_row(tap.y, sum, row, weights.y);
}

// How many pixels of a box in the source lie before the one with this index in the tensor.
uint taps_before(uint pixel, uint plane, ivec2 corner, ivec2 size) {
    uint row = pixel / uint(p.source_size.x), top = plane * uint(p.source_size.y) + uint(corner.y);
    if (row < top) return 0u;
    if (row - top >= uint(size.y)) return uint(size.x) * uint(size.y);
    int x = int(pixel % uint(p.source_size.x));
    return (row - top) * uint(size.x) + uint(clamp(x - corner.x, 0, size.x));
}

Sum sum_taps(Tile tile, uint member) {
    Window window = window_of(tile.corner, ivec2(0));
    ivec2 corner = window.first, size = TAPS;
    uint begin = 0u, end = uint(size.x * size.y);
#if TEAM > 1
    // Large windows have no weight outside the image, and most of one may be on other pages.
    corner = max(window.first, 0);
    size = min(window.first + TAPS, p.source_size) - corner;
    uint first_byte = 0u - p.source_origin;
    uint last_byte = first_byte + uint(source.length()) * 4u - 1u;
    begin = taps_before(first_byte / uint(SOURCE.pixel), tile.plane, corner, size);
    end = taps_before(last_byte / uint(SOURCE.pixel) + 1u, tile.plane, corner, size);
#endif
    Sum sum = EMPTY;
    for (uint batch = begin + member; batch < end; batch += BATCH) {
        Sum part = EMPTY;
        for (uint i = batch; i < min(end, batch + BATCH); i += uint(TEAM)) {
            ivec2 tap = corner - window.first + ivec2(i % uint(size.x), i / uint(size.x));
            part = add_tap(part, tile, window, tap);
        }
        sum = merge(sum, part);
    }
    return sum;
}

void main() {
    uint local = gl_LocalInvocationIndex, member = local % uint(TEAM);
    uint element = GROUP_INDEX * uint(GROUP_SIZE / TEAM) + local / uint(TEAM);
    Sum sum = sum_taps(tile_of(min(element, p.count - 1u)), member);
    for (uint distance = uint(TEAM / 2); distance > 0u; distance /= 2u) {
        parts[local] = sum;
        SHARED_BARRIER();
        if (member < distance) sum = merge(sum, parts[local + distance]);
        SHARED_BARRIER();
    }
    if (member == 0u && element < p.count) {
        sums[element] = p.is_first_page == 1u ? sum : merge(sums[element], sum);
    }
}
