// What the steps of non-maximum suppression share. schedules/suppression.py tells how they fit.
// Whoever includes this defines OWN_PARAMETERS.
#include "common.glsl"
#include "expr.glsl"

// A workgroup has an invocation for each candidate of a tile, and a uvec4 has a flag for each.
const uint TILE = 128u;
layout(local_size_x = 128) in;
#define LOCAL gl_LocalInvocationIndex

PARAMETERS {
    // For each binding, in its items: where the first image's start, and how far apart images are.
    uvec4 starts, pitches;
    uint first_group, image_groups;
    // The positions that the launch is for.
    uint first, size;
    OWN_PARAMETERS
} p;

#define IMAGE (GROUP_INDEX / p.image_groups)
#define IMAGE_GROUP (GROUP_INDEX % p.image_groups)
// Where one of this image's items lies in a binding.
#define AT(binding, item) (p.starts[binding] + IMAGE * p.pitches[binding] + (item))

struct Candidate {
    vec4 box;
    uvec2 class_bits;
    uint index;
    // By a box that an earlier round kept.
    uint is_suppressed;
};

// One for each image.
struct State {
    // The positions, in order of score, whose scores pass.
    uint start, stop;
    // The bits of the largest float32 that is not above the IoU threshold.
    uint iou_limit;
    uint unused[3];
    // How many boxes are kept. Rounds take turns to read one of these and write the other.
    uint counts[2];
};
