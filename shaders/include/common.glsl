// The little that differs between Vulkan and OpenGL ES, and what every shader needs.
#ifndef COMMON_GLSL
#define COMMON_GLSL

precision highp float;
precision highp int;

// Declare as `PARAMETERS { uint first_group; ... } p;`, in at most 128 bytes. Arrays hold
// four-component vectors only, so that both layouts agree.
#ifdef VULKAN
#define PARAMETERS layout(push_constant, std430) uniform Parameters
#else
#define PARAMETERS layout(binding = 0, std140) uniform Parameters
#endif

// A software device defines KEEP_LOOPS.
#if defined(VULKAN) && !defined(KEEP_LOOPS)
#extension GL_EXT_control_flow_attributes : require
#define UNROLL [[unroll]]
#else
#define UNROLL
#endif

#define INPUT(index) layout(binding = index, std430) readonly restrict buffer
#define OUTPUT(index) layout(binding = index, std430) restrict buffer

// In GLSL ES, `barrier` alone need not make writes to shared memory visible.
#define SHARED_BARRIER() (memoryBarrierShared(), barrier())

// Grids are one-dimensional, and one too long for the device runs as several launches.
#define GROUP_INDEX (p.first_group + gl_WorkGroupID.x)

// n / d for n below 2^31, where `by` is the host's `divisor(d)`.
uint divide(uint n, uvec2 by) {
    uint high, low;
    umulExtended(n, by.x, high, low);
    return (high + n) >> by.y;
}

#endif
