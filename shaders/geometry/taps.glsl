// Sums a cell's taps straight from the source.
#if CELL_BYTES == 16
INPUT(0) Source { uvec4 source[]; };
#elif CELL_BYTES == 8
INPUT(0) Source { uvec2 source[]; };
#else
INPUT(0) Source { uint source[]; };
#endif

// The bits after the cell are arbitrary.
uvec4 load_cell(uvec2 address) {
    if (WORD_ROWS == 0) address = uvec2(address.x + address.y, 0);
#if CELL_BYTES == 16
    return source[address.y / 16u + address.x / 16u];
#elif CELL_BYTES == 8
    return uvec4(source[address.y / 8u + address.x / 8u], 0, 0);
#else
    uint row = address.y / 4u, word = row + address.x / 4u, shift = address.x % 4u * 8u;
    if (CELL_BYTES == 12) return uvec4(source[word], source[word + 1u], source[word + 2u], 0);
    if (LANES != 3) return uvec4(source[word] >> shift);
    uint next = source[row + (address.x + uint(CELL_BYTES - 1)) / 4u];
    return uvec4((source[word] >> shift) + next * (2u << (31u - shift)), next >> shift, 0, 0);
#endif
}

void sum_taps(Tile tile, Window window, out Sum sums[LANES]) {
    UNROLL for (int lane = 0; lane < LANES; lane++) sums[lane] = EMPTY;
    UNROLL for (int y = 0; y < TAPS.y; y++) {
        Sum row[LANES];
        UNROLL for (int lane = 0; lane < LANES; lane++) row[lane] = EMPTY;
        UNROLL for (int x = 0; x < TAPS.x; x++) {
            ivec2 pixel = window.first + ivec2(x, y);
            uvec4 cell = load_cell(address_of(tile, pixel));
            cell = mix(cell, uvec4(p.constant), bvec4(is_constant(pixel)));
            uint weight = weights_of(window, ivec2(x, y)).x;
            UNROLL for (int lane = 0; lane < LANES; lane++) {
                row[lane] = add(row[lane], term_of(lane_of(DTYPE, cell, lane)), weight);
            }
        }
        uint weight = weights_of(window, ivec2(0, y)).y;
        UNROLL for (int lane = 0; lane < LANES; lane++) {
            sums[lane] = add(sums[lane], row[lane], weight);
        }
    }
}
