// An invocation owns one word of the result, and reads each tap straight from its source.

uint stored(Source source, int dy, int dx, int c) {
    ivec4 where = ivec4(window_centre(place.xy) + ivec2(dx, dy), place.z, c);
    ivec2 read = ivec2(source_column(source, where.x), source_row(source, where.y));
    uint bits = element_at(source.elements, ivec4(read >> source.subsampling, where.zw));
    return after_loading(source, bits, where, read != where.xy);
}

void main() {
    const int BYTES = BYTES_OF(DEST.dtype);
    ivec4 cell = grid_place();
    if (cell.z >= p.end.z) return;
    // The elements of the flat row that lie on this side of the gap.
    ivec2 side = ivec2(p.first.x, p.gap.x) * PACKED;
    if (cell.x >= p.words_before_gap) {
        side = ivec2(p.gap.y, p.end.x) * PACKED;
        cell.x -= p.words_before_gap;
    }
    uint start = address_of(DEST, ivec4(0, cell.yzw)) + uint(side.x) * uint(BYTES);
    uint index = start / 4u + uint(cell.x), word = 0u, mask = 0u;
    int element = side.x + int(index * 4u - start) / BYTES;

    is_stored = true;
    FOR_ROLLED(lane, 4 / BYTES) {
        uint inside = uint(max(element, 0));
        place = ivec4(inside / uint(PACKED), cell.yz, uint(cell.w) + inside % uint(PACKED));
        if (element >= side.x && element < side.y && place.w >= p.first.w && place.w < p.end.w) {
            word |= stored_result() << (lane * 8 * BYTES);
            mask |= mask_of(DEST.dtype) << (lane * 8 * BYTES);
        }
        element++;
    }
    STORE_WORD(dest[index], word, mask)
}
