// If a move TRANSFORMS, elements of SOURCE_ITEM bytes become elements of DEST_ITEM bytes on their
// way. Otherwise both are 1. Each size is also the dtype of the unsigned integer that has it.

// The bytes of the source that so many of the destination come from, and the reverse.
#define IN_SOURCE(bytes) ((bytes) / uint(DEST_ITEM) * uint(SOURCE_ITEM))
#define IN_DEST(bytes) ((bytes) / uint(SOURCE_ITEM) * uint(DEST_ITEM))

const int LANES = 16 / DEST_ITEM;
// What one vector of the destination is made from.
const int SOURCE_BYTES = LANES * SOURCE_ITEM;
const int SOURCE_VECTORS = (SOURCE_BYTES + 15) / 16;

#if TRANSFORMS
#include "dtypes.glsl"
// Defines `uint stepped(uint bits)`, the pointwise operations that were fused into the move.
#include "steps"

uint source_lane(uvec4 sources[SOURCE_VECTORS], int lane) {
    return lane_of(SOURCE_ITEM, sources[lane * SOURCE_ITEM / 16], lane % (16 / SOURCE_ITEM));
}
#endif

uvec4 stepped_vector(uvec4 sources[SOURCE_VECTORS]) {
#if TRANSFORMS
    uvec4 value = uvec4(0u);
    UNROLL for (int lane = 0; lane < LANES; ++lane) {
        set_lane(DEST_ITEM, value, lane, stepped(source_lane(sources, lane)));
    }
    return value;
#else
    return sources[0];
#endif
}
