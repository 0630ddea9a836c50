// Where the elements of the source and of the result lie, and what `jit` has done to them on the
// way. The host defines SOURCE and DEST as placements. See its `Placement`.
#ifdef LOAD_STEPS
#include "load_steps"
#endif
#ifdef STORE_STEPS
#include "store_steps"
#else
#define store_steps(bits, channel) (bits)
#endif

// Strides are in bytes.
struct Placement {
    int plane, gap, row, pixel, channel;
    bool is_reversed;
};

uint start_of(Placement placement, uint plane) {
    return plane * uint(placement.plane) + plane / uint(PLANAR_CHANNELS) * uint(placement.gap);
}

// From the start of a row to a cell.
uint cell_in_row(Placement placement, int x, uint cell) {
    return uint(x * placement.pixel) + cell * uint(LANES * placement.channel);
}

// Where in its cell a lane is stored.
int stored_lane(Placement placement, int lane) {
    return placement.is_reversed ? LANES - 1 - lane : lane;
}
