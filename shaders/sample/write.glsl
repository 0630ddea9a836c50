// Computes a tile and stores it. A row of it is one run of neighbouring bytes, or one for each lane
// where the result is stored in STRANDS planes.
#if STEP == DIRECT
#include "taps.glsl"
#else
INPUT(0) Sums { Sum accumulated[]; };
#endif

#define RUN_BYTES (RUN * LANES / STRANDS * BYTES_OF(DEST_DTYPE))
#include "runs.glsl"

// How many pixels of a row there are, from the tile's first on.
int pixels_from(Tile tile) {
    return int(p.output_size.x) - tile.corner.x;
}

void compute_runs(uint index, Tile tile, int row, out Run runs[STRANDS]) {
    UNROLL for (int i = 0; i < STRANDS; i++) runs[i] = Run(uvec4(0), uvec4(0));
    UNROLL for (int x = 0; x < RUN; x++) {
        Window window = window_of(tile.corner, ivec2(x, row));
        Sum sums[LANES];
#if STEP == DIRECT
        sum_taps(tile, window, sums);
#else
        sums[0] = accumulated[index];
#endif
        ivec2 margin = min(window.first, p.source_size - window.first - window.count);
        bool is_undefined = BORDER == UNDEFINED && min(margin.x, margin.y) < 0;
        bool is_left_out = is_undefined || (RAGGED == 1 && x > 0 && x >= pixels_from(tile));
        uint mask = is_left_out ? 0u : mask_of(DEST_DTYPE);
        UNROLL for (int lane = 0; lane < LANES; lane++) {
            uint bits = store_steps(result_of(sums[lane], window.total), channel_of(tile, lane));
            int strand = lane % STRANDS;
            int place = STRANDS > 1 ? x : x * LANES + stored_lane(DEST, lane);
            set_lane(DEST_DTYPE, runs[strand].words, place, bits);
            set_lane(DEST_DTYPE, runs[strand].mask, place, mask);
        }
    }
}

const int RUNS = ROWS * STRANDS;
// The first invocations of a relay repeat the last tiles of the group before, and store nothing.
const uint HALO = uint(RELAY * STACK);

#if RELAY
shared uint last_words[RUNS * GROUP_SIZE];
#endif

void main() {
    uint local = gl_LocalInvocationIndex;
    uint index = GROUP_INDEX * (uint(GROUP_SIZE) - HALO) + local - HALO;
    if (RELAY == 0 && index >= p.count) return;
    Tile tile = tile_of(RELAY == 1 ? min(index, p.count - 1u) : index);
    Run runs[RUNS];
    UNROLL for (int k = 0; k < ROWS; k++) {
        // A branch between rows keeps the driver from loading them all at once.
        int y = SERIAL == 1 ? ROWS - 1 - k : k;
        if (SERIAL == 1 && k > 0 && y * STACK < tile.overlap) break;
        Run row[STRANDS];
        compute_runs(index, tile, y * STACK, row);
        UNROLL for (int i = 0; i < STRANDS; i++) runs[y * STRANDS + i] = row[i];
    }
#if RELAY
    UNROLL for (int i = 0; i < RUNS; i++) {
        last_words[uint(i * GROUP_SIZE) + local] = runs[i].words[WORDS - 1];
    }
    SHARED_BARRIER();
    if (local < HALO || index >= p.count) return;
#endif

    uint start = start_of(DEST, tile.plane) - p.output_offset;
    start += cell_in_row(DEST, tile.corner.x, tile.cell);
    bool has_left = tile.corner.x > 0, has_right = pixels_from(tile) > RUN;
    UNROLL for (int i = 0; i < RUNS; i++) {
        int y = i / STRANDS * STACK;
        if (y < tile.overlap) continue;
        uint byte = start + uint((tile.corner.y + y) * DEST.row + i % STRANDS * DEST.channel);
#if RELAY
        uint before = last_words[uint(i * GROUP_SIZE) + local - HALO];
        if (has_left && has_right) store_inner_run(runs[i], byte, before);
        else store_run(runs[i], byte, before, has_left, has_right);
#elif RAGGED && !SHIFTED
        if (BORDER != UNDEFINED && has_right) store_inner_run(runs[i], byte, 0u);
        else store_run(runs[i], byte);
#else
        store_run(runs[i], byte);
#endif
    }
}
