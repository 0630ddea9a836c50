// Computes a tile and stores it. A row of it is one run of neighbouring bytes, or one for each lane
// where the result's channels are stored as planes.
#if PASS == DIRECT
#include "taps.glsl"
#else
INPUT(0) Sums { Sum accumulated[]; };
#endif

#if DEST_INTERLEAVED
#define DEST_PLANES 1
#else
#define DEST_PLANES LANES
#endif
#define RUN_BYTES (RUN * LANES / DEST_PLANES * BYTES_OF(DEST_DTYPE))
#include "runs.glsl"

// How many pixels of a row there are, from the tile's first on.
int pixels_from(Tile tile) {
    return int(p.output_size.x) - tile.corner.x;
}

// Puts one lane of a row's pixel `x` into its run.
#define SET_ELEMENT(runs, x, lane, bits, bits_mask) { \
    int plane = lane % DEST_PLANES; \
    int place = DEST_PLANES > 1 ? x : x * LANES + stored_lane(DEST, lane); \
    set_lane(DEST_DTYPE, runs[plane].words, place, bits); \
    set_lane(DEST_DTYPE, runs[plane].mask, place, bits_mask); \
}

void compute_runs(uint index, Tile tile, int row, out Run runs[DEST_PLANES]) {
    UNROLL for (int i = 0; i < DEST_PLANES; i++) runs[i] = Run(uvec4(0), uvec4(0));
    UNROLL for (int x = 0; x < RUN; x++) {
        Window window = window_of(tile.corner, ivec2(x, row));
        Sum sums[LANES];
#if PASS == DIRECT
        sum_taps(tile, window, sums);
#else
        sums[0] = accumulated[index];
#endif
        ivec2 margin = min(window.first, p.source_size - window.first - window.count);
        bool is_undefined = BORDER == UNDEFINED && min(margin.x, margin.y) < 0 && !tile.is_blank;
        bool is_left_out = is_undefined || (RAGGED == 1 && x > 0 && x >= pixels_from(tile));
        uint mask = is_left_out ? 0u : mask_of(DEST_DTYPE);
        UNROLL for (int lane = 0; lane < LANES; lane++) {
            uint bits = result_of(sums[lane], window.total);
#ifdef PICTURE_ITEMS
            bits = mix(bits, p.blank, tile.is_blank);
#endif
#if FUSED_STORE
            bits = fused_store(bits, channel_of(tile, lane));
#endif
            SET_ELEMENT(runs, x, lane, bits, mask)
        }
    }
}

const int RUNS = ROWS * DEST_PLANES;
// The first invocations of a relay repeat the last tiles of the group before, and store nothing.
const uint HALO = uint(RELAY * STACK);

#if RELAY
shared uint last_words[RUNS * GROUP_SIZE];
#endif

#ifdef MARGIN_BINDING
#include "margins.glsl"
#endif

void main() {
    uint local = gl_LocalInvocationIndex;
#ifdef MARGIN_BINDING
    // The last workgroups fill the margin. They leave below, as invocations past the last tile do,
    // so that nothing returns before the barrier.
    uint tile_groups = (p.count - 1u) / (uint(GROUP_SIZE) - HALO) + 1u;
    bool has_tiles = GROUP_INDEX < tile_groups;
    if (!has_tiles) fill_margin((GROUP_INDEX - tile_groups) * uint(GROUP_SIZE) + local);
#endif
    uint index = GROUP_INDEX * (uint(GROUP_SIZE) - HALO) + local - HALO;
    if (RELAY == 0 && index >= p.count) return;
    Tile tile = tile_of(RELAY == 1 ? min(index, p.count - 1u) : index);
    Run runs[RUNS];
#if RELAY && defined(MARGIN_BINDING)
    UNROLL for (int i = 0; i < RUNS; i++) runs[i] = Run(uvec4(0), uvec4(0));
    if (has_tiles)
#endif
    UNROLL for (int k = 0; k < ROWS; k++) {
        // A branch between rows keeps the driver from loading them all at once.
        int y = SERIAL == 1 ? ROWS - 1 - k : k;
        if (SERIAL == 1 && k > 0 && y * STACK < tile.overlap) break;
        Run row[DEST_PLANES];
        compute_runs(index, tile, y * STACK, row);
        UNROLL for (int i = 0; i < DEST_PLANES; i++) runs[y * DEST_PLANES + i] = row[i];
    }
#if RELAY
    UNROLL for (int i = 0; i < RUNS; i++) {
        last_words[uint(i * GROUP_SIZE) + local] = runs[i].words[WORDS - 1];
    }
    SHARED_BARRIER();
    if (local < HALO || index >= p.count) return;
#endif

    uint start = p.dest_origin + start_of(DEST, tile.plane);
    start += cell_in_row(DEST, tile.corner.x, tile.cell);
    bool has_left = tile.corner.x > 0, has_right = pixels_from(tile) > RUN;
    UNROLL for (int i = 0; i < RUNS; i++) {
        int y = i / DEST_PLANES * STACK;
        if (y < tile.overlap) continue;
        uint byte = start + uint((tile.corner.y + y) * DEST.row + i % DEST_PLANES * DEST.channel);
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
