// Sums a cell's taps straight from the source.
#if CELL_BYTES == 16
INPUT(0) Source { uvec4 source[]; };
#elif CELL_BYTES == 8
INPUT(0) Source { uvec2 source[]; };
#else
INPUT(0) Source { uint source[]; };
#endif

// The bits after the cell are arbitrary.
uvec4 load_cell(Tile tile, ivec2 tap) {
    const uint UNIT = uint(CELL_BYTES % 8 == 0 ? CELL_BYTES : 4);
    // Where rows are whole units, the taps of a column lie alike in theirs.
    uint row = WORD_ROWS == 1 ? row_of(tile, tap, UNIT) : 0u;
    uint byte = column_of(tile, tap) + (WORD_ROWS == 1 ? 0u : row_of(tile, tap, 1u));
    uint first = row + byte / UNIT, shift = byte % 4u * 8u;
#if CELL_BYTES == 16
    return source[first];
#elif CELL_BYTES == 8
    return uvec4(source[first], 0, 0);
#else
    if (CELL_BYTES == 12) return uvec4(source[first], source[first + 1u], source[first + 2u], 0);
    if (LANES != 3) return uvec4(source[first] >> shift);
    uint last = source[row + (byte + uint(CELL_BYTES - 1)) / 4u];
    return uvec4((source[first] >> shift) + last * (2u << (31u - shift)), last >> shift, 0, 0);
#endif
}

void sum_taps(Tile tile, Window window, out Sum sums[LANES]) {
    UNROLL for (int lane = 0; lane < LANES; lane++) sums[lane] = EMPTY;
    UNROLL for (int y = 0; y < TAPS.y; y++) {
        Sum row[LANES];
        UNROLL for (int lane = 0; lane < LANES; lane++) row[lane] = EMPTY;
        UNROLL for (int x = 0; x < TAPS.x; x++) {
            ivec2 pixel = window.first + ivec2(x, y);
            uvec4 cell = load_cell(tile, pixel);
            cell = mix(cell, uvec4(p.constant), bvec4(is_constant(pixel)));
            uint weight = weights_of(window, ivec2(x, y)).x;
            UNROLL for (int lane = 0; lane < LANES; lane++) {
                row[lane] = add(row[lane], term_of(lane_of(DTYPE, cell, lane)), weight);
            }
        }
        uint weight = weights_of(window, ivec2(0, y)).y;
        UNROLL for (int lane = 0; lane < LANES; lane++) {
            sums[lane] = add_row(sums[lane], row[lane], weight);
        }
    }
}
