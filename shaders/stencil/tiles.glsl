// A workgroup owns a tile, and reduces it down and then across, with shared memory between the two.
// Each invocation takes four columns of the tile down, and then some aligned vectors across.
//
// The image is cut into bands of rows. These are laid end to end, each with the border at its sides,
// and tiles overlap along that line. So few invocations idle, however narrow the image is.

#define THREAD int(gl_LocalInvocationID.x)
#define LANES (16 / STORED_BYTES)
// What is computed at once across.
#define ROWS 1
#define VALUES LANES

// A pair is the same element of two rows. These are so far apart that they are aligned alike.
#define PAIR_ROWS (PAIRED * 16)
#define PAIR_LANES 0
// An invocation loads a narrow block with no margins.
#define LOADED_LANES 4
#define LOADED_ROWS (TILE_ROWS + PAIR_ROWS)
#define LEFT_MARGIN 0
#define RIGHT_MARGIN 0
#define SKEWED 0
#define IN_STEP 0
#define PITCH 0
// Whether the border at the sides is left until the way across, where it needs no loads.
#define REPLICATES_TOTALS (REPLICATES * SHORT_PIXELS)
#include "block_loads.glsl"

uvec4 results[1 + PAIRED];

#if PAIRED
void emit(int row, int element, uint pair) {
    results[element >> 3][element >> 1 & 3] += pair_to_store(pair, element) << (8 * (element & 1));
}

void unpair_results() {
    uvec4 a = results[0], b = results[1];
    results[0] = uvec4(low_halves(a.x, a.y), low_halves(a.z, a.w),
                       low_halves(b.x, b.y), low_halves(b.z, b.w));
    results[1] = uvec4(high_halves(a.x, a.y), high_halves(a.z, a.w),
                       high_halves(b.x, b.y), high_halves(b.z, b.w));
}
#else
void emit(int row, int element, uint bits) {
    set_lane(STORED, results[0], element, before_storing(bits, element));
}

void unpair_results() {}
#endif

#include "block_stores.glsl"

const int TILE_VECTORS = THREADS * LOADED_LANES / LANES;

// Where one of the tile's vectors would start, were there no border before each band.
ivec3 vector_origin(int vector) {
    ivec3 place = grid_place(GROUP_INDEX * uint(TILE_VECTORS - OVERLAP) + uint(vector));
    ivec3 corner = ivec3(p.first.x & -LOADED_LANES, p.first.yz);
    return corner + place * ivec3(LANES, LOADED_ROWS, 1);
}

void load_columns() {
    const int EACH = LANES / LOADED_LANES;
    origin = vector_origin(THREAD / EACH);
    origin.x += THREAD % EACH * LOADED_LANES - LEAD_IN;
    origin.z = min(origin.z, p.end.z - 1);
    load_rows(-TOP);
}

// Stores what was emitted, at an aligned `origin`.
void store_results() {
    unpair_results();
    bool is_inner = SOME_CHANNELS == 0 && origin.x >= p.first.x && origin.x + LANES <= p.end.x;
    FOR_UNROLLED(partner, 1 + PAIRED) {
        results[0] = results[partner];
        origin.y += partner * PAIR_ROWS;
        if (origin.y < p.end.y) {
#if SHIFTED_STORES
            if (!is_inner) store_part(0);
            else
#endif
            dest[block_address(0) >> 4] = results[0];
        }
    }
}

void main() {
    load_columns();
    compute();
}
