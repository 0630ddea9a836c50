// An invocation writes runs of RUN cells, which fill whole words. Where rows hold whole runs
// (TILED), it writes ROWS of them one above the other, and the driver computes what they have in
// common only once: columns' and rows' addresses and weights, and taps that windows share.
#define RUN_BYTES (RUN * CELL_BYTES)

#if STEP == FINISH
INPUT(0) Sums { Sum accumulated[]; };
#elif CELL_BYTES == 16
INPUT(0) Source { uvec4 source[]; };
#elif CELL_BYTES == 8
INPUT(0) Source { uvec2 source[]; };
#else
INPUT(0) Source { uint source[]; };
#endif

#if RUN_BYTES == 16
OUTPUT(1) Result { uvec4 result[]; };
#elif RUN_BYTES == 8
OUTPUT(1) Result { uvec2 result[]; };
#else
OUTPUT(1) Result { uint result[]; };
#endif

#if STEP == DIRECT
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

void sum_taps(Place place, Window window, out Sum sums[LANES]) {
    UNROLL for (int lane = 0; lane < LANES; lane++) sums[lane] = EMPTY;
    UNROLL for (int y = 0; y < TAPS.y; y++) {
        Sum row[LANES];
        UNROLL for (int lane = 0; lane < LANES; lane++) row[lane] = EMPTY;
        UNROLL for (int x = 0; x < TAPS.x; x++) {
            ivec2 pixel = source_of(window.first + ivec2(x, y));
            uvec4 cell = load_cell(address_of(place, pixel));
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
#endif

struct Run {
    uvec4 words;
    // The bits that an undefined border leaves as they were.
    uvec4 kept;
};

// Fills position `k` of a run.
void compute_cell(inout Run run, int k, Place place) {
    Window window = window_of(place.pixel);
    Sum sums[LANES];
#if STEP == FINISH
    uint row = place.plane * p.output_size.y + uint(place.pixel.y);
    uint pixel = row * p.output_size.x + uint(place.pixel.x);
    sums[0] = accumulated[pixel * CELLS_PER_PIXEL + place.cell - p.first];
#else
    sum_taps(place, window, sums);
#endif
    ivec2 margin = min(window.first, p.source_size - window.first - window.count);
    uint kept = min(margin.x, margin.y) < 0 ? mask_of(DTYPE) : 0u;
    UNROLL for (int lane = 0; lane < LANES; lane++) {
        set_lane(DTYPE, run.words, k * LANES + lane, result_of(sums[lane], window.total));
        if (BORDER == UNDEFINED) set_lane(DTYPE, run.kept, k * LANES + lane, kept);
    }
}

#define STORE(index, words, kept) \
    result[index] = BORDER == UNDEFINED ? (words & ~kept) | (result[index] & kept) : words

// Stores the words that hold any of the first `cells` cells.
void store_run(Run run, uint first_cell, uint cells) {
    uint byte = first_cell * uint(CELL_BYTES) - p.output_offset;
#if RUN_BYTES == 16
    STORE(byte / 16u, run.words, run.kept);
#elif RUN_BYTES == 8
    STORE(byte / 8u, run.words.xy, run.kept.xy);
#else
    UNROLL for (int i = 0; i < RUN_BYTES / 4; i++) {
        if (uint(4 * i) >= cells * uint(CELL_BYTES)) break;
        STORE(byte / 4u + uint(i), run.words[i], run.kept[i]);
    }
#endif
}

#if TILED
// The launch's share is counted in planes. STACK neighbouring invocations take different rows.
void main() {
    uint index = GROUP_INDEX * uint(GROUP_SIZE) + gl_LocalInvocationIndex;
    uint row_runs = p.output_size.x * CELLS_PER_PIXEL / uint(RUN);
    uint plane_bands = (p.output_size.y - 1u) / uint(STACK * ROWS) + 1u;
    uint band = index / uint(STACK) / row_runs, plane = band / plane_bands;
    if (plane >= p.count) return;
    uint cell = (index / uint(STACK) - band * row_runs) * uint(RUN);
    uint top = ((band - plane * plane_bands) * uint(STACK) + index % uint(STACK)) * uint(ROWS);
    if (top >= p.output_size.y) return;
    // The last rows move up to fit. They write again what is already there, and nothing branches.
    top = min(top, p.output_size.y - uint(ROWS));
    plane += p.first;

    Run runs[ROWS];
    UNROLL for (int y = 0; y < ROWS; y++) {
        runs[y] = Run(uvec4(0), uvec4(0));
        UNROLL for (int k = 0; k < RUN; k++) {
            compute_cell(runs[y], k, place_in_row(plane, top + uint(y), cell + uint(k)));
        }
    }
    UNROLL for (int y = 0; y < ROWS; y++) {
        uint row = plane * p.output_size.y + top + uint(y);
        store_run(runs[y], row * row_runs * uint(RUN) + cell, uint(RUN));
    }
}
#else
// The launch's share is counted in cells, and a run may cross from one row to the next.
void main() {
    uint cell = (GROUP_INDEX * uint(GROUP_SIZE) + gl_LocalInvocationIndex) * uint(RUN);
    if (cell >= p.count) return;
    Run run = Run(uvec4(0), uvec4(0));
    UNROLL for (int k = 0; k < RUN; k++) compute_cell(run, k, place_of(cell + uint(k)));
    store_run(run, p.first + cell, p.count - cell);
}
#endif
