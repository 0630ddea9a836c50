// Sampling: each output pixel comes from a window of source pixels, its taps. A sampler declares
// its parameters, defines the functions below and includes schedule.glsl. Pairs are (x, y).
#define TO_INTEGERS (!IS_FLOAT(DTYPE))
#include "../ops/settled.glsl"
#include "borders.glsl"
#include "fixed.glsl"

// The numbers are the host's `SamplePass`.
#define DIRECT 0
#define ACCUMULATE 1
#define FINISH 2
#define IN_PATCHES 3

// These take 80 of the 128 bytes. Strides are between pictures, rows and channels, and an origin is
// where the first pixel lies in its binding. `first` and `count` are a launch's share of the tiles.
#define SAMPLING_PARAMETERS \
    ivec3 source_strides; uint source_origin; ivec3 dest_strides; uint PASS_PARAMETER; \
    ivec2 source_size; uvec2 output_size; \
    uint first_group, first, count, constant; \
    float scale, output_scale; int zero_point, output_zero_point PATCH_PARAMETERS

#if PASS == IN_PATCHES
// `first` and `count` are then planes. These are the divisors of the patches across and down.
#define PATCH_PARAMETERS ; uvec2 by_across, by_down; uint planes_a_group
#else
#define PATCH_PARAMETERS
#endif

// For a sampler whose first input has an item for each picture or pixel of the result. Its binding
// starts so many vectors into it. `blank` is the bits of the result's zero.
#define ITEM_PARAMETERS uint skipped_vectors, blank

#if PASS == ACCUMULATE
#define PASS_PARAMETER is_first_page
#else
#define PASS_PARAMETER dest_origin
#endif

struct Window {
    ivec2 first;
    // At most TAPS. Any taps past it have no weight.
    ivec2 count;
    // The sum of the weights along each axis, at most 2^WEIGHT_BITS.
    uvec2 total;
    // For the sampler's own use.
    uvec2 phase;
};

// For the output pixel at `corner + offset`. An invocation's pixels have one corner and small,
// constant offsets, so what depends on the corner alone is computed once.
Window window_of(ivec2 corner, ivec2 offset);

#ifdef PICTURE_ITEMS
// What a picture of the result is made from. A source of one picture answers to any number.
struct Origin {
    uint picture;
    bool is_blank;
};

// Reads a picture's item, which the sampler keeps for the calls of `window_of` that follow.
Origin load_item(uint picture);
#endif

#ifdef FOOTPRINT
// An affine sampler's position along an axis of the source, with 32 bits of fraction, and how far
// it moves for a pixel along one of the result's. It is what `window_at_fixed` is given.
uvec2 position_of(ivec2 pixel, int axis);
uvec2 step_of(int axis, int along);
#endif

// A tap's weight is the product of the two.
uvec2 weights_of(Window window, ivec2 tap);
