// Fills the margin that `jit` has put around the result in place of a pad. An invocation stores one
// run. Those of a plane's rows above and below the result come first, and then those beside it.

// The table starts with the host's `MarginRuns.table`. Each `runs_in` is a count and its divisor.
#define margin_invocations (table[0].x)
#define first_margin_plane (table[0].y)
#define margin_before ivec2(table[0].zw)
#define runs_in_plane (table[1].xyz)
#define outer_width int(table[1].w)
#define runs_in_whole_row (table[2].xyz)
#define runs_above_and_below (table[2].w)
#define runs_in_row_beside (table[3].xyz)
#define runs_on_left (table[3].w)

void fill_margin_run(uint index) {
    ivec2 before = margin_before, size = ivec2(p.output_size);
    uint number = index / CELLS_PER_PIXEL, planes_before = divide(number, runs_in_plane.yz);
    Tile tile;
    tile.plane = first_margin_plane + planes_before;
    tile.cell = index % CELLS_PER_PIXEL;

    number -= planes_before * runs_in_plane.x;
    bool is_beside = number >= runs_above_and_below;
    uvec3 in_row = mix(runs_in_whole_row, runs_in_row_beside, bvec3(is_beside));
    number -= mix(0u, runs_above_and_below, is_beside);
    uint rows_before = divide(number, in_row.yz), runs_before = number - rows_before * in_row.x;
    uint runs_in_result = runs_in_whole_row.x - runs_in_row_beside.x;
    if (is_beside && runs_before >= runs_on_left) runs_before += runs_in_result;
    // From the result's first pixel.
    int x = int(runs_before) * RUN - before.x, y = int(rows_before);
    if (!is_beside) y += (y < before.y ? 0 : size.y) - before.y;

    Run runs[DEST_PLANES];
    UNROLL for (int i = 0; i < DEST_PLANES; i++) runs[i] = Run(uvec4(0), uvec4(0));
    UNROLL for (int i = 0; i < RUN; i++) {
        bool is_result = is_beside && x + i >= 0 && x + i < size.x;
        uint mask = is_result || before.x + x + i >= outer_width ? 0u : mask_of(DEST_DTYPE);
        UNROLL for (int lane = 0; lane < LANES; lane++) {
            SET_ELEMENT(runs, i, lane, fused_margin(0u, channel_of(tile, lane)), mask)
        }
    }
    uint start = p.dest_origin + start_of(DEST, tile.plane) + cell_in_row(DEST, x, tile.cell);
    UNROLL for (int i = 0; i < DEST_PLANES; i++) {
        store_run(runs[i], start + uint(y * DEST.row + i * DEST.channel));
    }
}

void fill_margin(uint index) {
    if (index < margin_invocations) fill_margin_run(index);
}
