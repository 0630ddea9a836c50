// If an expression is FUSED into a move, elements of SOURCE_ITEM bytes become elements of DEST_ITEM
// bytes on their way. Otherwise both are 1. Each size is also the dtype of an unsigned integer.

// The bytes of the source that so many of the destination come from, and the reverse.
#define IN_SOURCE(bytes) ((bytes) / uint(DEST_ITEM) * uint(SOURCE_ITEM))
#define IN_DEST(bytes) ((bytes) / uint(SOURCE_ITEM) * uint(DEST_ITEM))

const int LANES = 16 / DEST_ITEM;
// What one vector of the destination is made from.
const int SOURCE_BYTES = LANES * SOURCE_ITEM;
const int SOURCE_VECTORS = (SOURCE_BYTES + 15) / 16;

#if FUSED
#include "dtypes.glsl"
// Defines `uint computed(uint bits, uvec2 channels)`.
#include "fused"

uint source_lane(uvec4 sources[SOURCE_VECTORS], int lane) {
    return lane_of(SOURCE_ITEM, sources[lane * SOURCE_ITEM / 16], lane % (16 / SOURCE_ITEM));
}
#endif

uvec4 computed_vector(uvec4 sources[SOURCE_VECTORS]) {
#if FUSED
    uvec4 value = uvec4(0u);
    UNROLL for (int lane = 0; lane < LANES; ++lane) {
        set_lane(DEST_ITEM, value, lane, computed(source_lane(sources, lane), uvec2(0u)));
    }
    return value;
#else
    return sources[0];
#endif
}
