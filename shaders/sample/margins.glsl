// Fills the margin that `jit` has put around the result in place of a pad. An invocation stores one
// run. Those of a plane's rows above and below the result come first, and then those beside it.
void fill_margin(uint index) {
    // See the host's `MarginRuns`. The last three start with a number of runs and its divisor.
    uvec4 share = table[0], plane = table[1], band = table[2], side = table[3];
    if (index >= share.x) return;
    ivec2 before = ivec2(share.zw), size = ivec2(p.output_size);
    uint number = index / CELLS_PER_PIXEL, planes_before = divide(number, plane.yz);
    Tile tile;
    tile.plane = share.y + planes_before;
    tile.cell = index % CELLS_PER_PIXEL;

    number -= planes_before * plane.x;
    bool is_beside = number >= band.w;
    uvec4 row = is_beside ? side : band;
    number -= is_beside ? band.w : 0u;
    uint rows_before = divide(number, row.yz), runs_before = number - rows_before * row.x;
    if (is_beside && runs_before >= side.w) runs_before += band.x - side.x;
    // From the result's first pixel.
    int x = int(runs_before) * RUN - before.x, y = int(rows_before);
    if (!is_beside) y += (y < before.y ? 0 : size.y) - before.y;

    Run runs[DEST_PLANES];
    UNROLL for (int i = 0; i < DEST_PLANES; i++) runs[i] = Run(uvec4(0), uvec4(0));
    UNROLL for (int i = 0; i < RUN; i++) {
        bool is_result = is_beside && x + i >= 0 && x + i < size.x;
        uint mask = is_result || before.x + x + i >= int(plane.w) ? 0u : mask_of(DEST_DTYPE);
        UNROLL for (int lane = 0; lane < LANES; lane++) {
            SET_ELEMENT(runs, i, lane, fused_margin(0u, channel_of(tile, lane)), mask)
        }
    }
    uint start = p.dest_origin + start_of(DEST, tile.plane) + cell_in_row(DEST, x, tile.cell);
    UNROLL for (int i = 0; i < DEST_PLANES; i++) {
        store_run(runs[i], start + uint(y * DEST.row + i * DEST.channel));
    }
}
