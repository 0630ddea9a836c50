// An invocation owns one vector of output in each of ROWS rows. The image is cut into upright
// strips, and a workgroup takes a strip's blocks in reading order, so that few invocations idle.
//
// Rows may start anywhere in a vector. If SKEWED, each row of blocks moves left until its first row
// is aligned. Each later row lies PITCH elements further on, and so every store's shift is a
// constant. So is every load's, if the source's rows are IN_STEP with the destination's.

#define THREAD int(gl_LocalInvocationID.x)
#define LANES (16 / STORED_BYTES)
#define VALUES (LANES / (1 + PAIRED))

// A pair is bytes `element` and `element + 8`, so the next pair holds the next byte of both.
#define PAIR_ROWS 0
#define PAIR_LANES 8
#define LOADED_LANES LANES
#define LOADED_ROWS ROWS
#define REPLICATES_TOTALS 0
#include "block_loads.glsl"

uvec4 results[ROWS];

#if PAIRED
void emit(int row, int element, uint pair) {
    results[row][element >> 1] += pair_to_store(pair, element) << (8 * (element & 1));
}

void unpair_results() {
    FOR_UNROLLED(row, ROWS) {
        uvec4 r = results[row];
        results[row] = uvec4(low_halves(r.x, r.y), low_halves(r.z, r.w),
                             high_halves(r.x, r.y), high_halves(r.z, r.w));
    }
}
#else
void emit(int row, int element, uint bits) {
    set_lane(STORED, results[row], element, before_storing(bits, element));
}

void unpair_results() {}
#endif

#include "block_stores.glsl"

#ifdef HAS_AFTER_STORING
// The formula's last word on the vectors that this invocation stored, which are in `results`.
void after_storing();
#else
#define after_storing()
#endif

void main() {
    // With shifted stores, the last block of a group or of a strip's row is only computed for the
    // one before it, and the next group or strip stores it.
    uint down = divide(GROUP_INDEX, p.by_strips), strip = GROUP_INDEX - down * p.strips;
    ivec3 place = grid_place(down * uint(THREADS - SHIFTED_STORES) + gl_LocalInvocationID.x);
    int columns = int(p.grid.x) - SHIFTED_STORES;
    origin = p.first.xyz + ivec3((int(strip) * columns + place.x) * LANES, place.y * ROWS, place.z);
#if SKEWED
    origin.x -= LANES - 1;
    origin.x -= int(block_address(0) & 15u) / STORED_BYTES;
#elif SHIFTED_STORES
    origin.x = (origin.x & -LANES) - LANES;
#endif
    bool is_inside = origin.x < p.end.x && origin.z < p.end.z;
    FOR_UNROLLED(row, ROWS) results[row] = uvec4(0u);
    if (is_inside && origin.x + LANES > p.first.x) {
#if HOLDS_ROWS && !defined(SLICES_BEFORE)
        load_rows(-TOP);
#endif
        compute();
        unpair_results();
    }
    bool has_next = place.x < columns && THREAD < THREADS - SHIFTED_STORES;
    bool stores = is_inside && (has_next || origin.x + LANES >= p.end.x);
    store_block(stores);
    if (stores) after_storing();
}
