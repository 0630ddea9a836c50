// Lines along one axis of a tensor, each shared by a team of TEAM invocations.
//
// A cell is the LANES (1 or 4) neighbouring elements that are loaded together. They belong to as
// many lines, or, where the axis is the innermost (ALONG), to one. There a line that does not start
// and end with a cell is RAGGED. A SEGMENTED line takes several launches, which hand on a state.
#include "common.glsl"
#include "quantization.glsl"

layout(local_size_x = GROUP_SIZE) in;

// Positions and strides count elements.
PARAMETERS {
    uint first_group, is_first_segment;
    uint teams, teams_across, steps, step_stride, slab_stride;
    uint source_start, result_start;
    float scale, output_scale;
    int zero_point, output_zero_point;
} p;

#if LANES == 1 || BYTES_OF(DTYPE) == 1
#define StoredCell uint
#elif BYTES_OF(DTYPE) == 2
#define StoredCell uvec2
#else
#define StoredCell uvec4
#endif

const uint GROUP_TEAMS = uint(GROUP_SIZE / TEAM);
// Neighbouring invocations take neighbouring cells, so a team's members may be this far apart.
const uint MEMBER_STRIDE = ALONG == 1 ? 1u : GROUP_TEAMS;

struct Line {
    uint team, member;
    // The last group's spare teams repeat the last line, and must write nothing.
    bool is_spare;
    uint start;
    // How far into its first cell a ragged line starts.
    uint skew;
};

Line own_line() {
    uint local = gl_LocalInvocationIndex;
    uint team = GROUP_INDEX * GROUP_TEAMS + (ALONG == 1 ? local / uint(TEAM) : local % GROUP_TEAMS);
    bool is_spare = team >= p.teams;
    team = min(team, p.teams - 1u);
    uint slab = ALONG == 1 ? team : team / p.teams_across;
    uint start = slab * p.slab_stride + (ALONG == 1 ? 0u : team % p.teams_across * uint(LANES));
    uint skew = RAGGED == 1 ? (p.source_start + start) % 4u : 0u;
    return Line(team, local / MEMBER_STRIDE % uint(TEAM), is_spare, start, skew);
}

// The local index of a member of the same team.
uint teammate(Line line, uint member) {
    return gl_LocalInvocationIndex + (member - line.member) * MEMBER_STRIDE;
}

uint offset_of(Line line, uint cell) {
    return line.start + (ALONG == 1 ? 4u * cell - line.skew : cell * p.step_stride);
}

// Which of a cell's lanes are in the line.
bvec4 lanes_inside(Line line, uint cell) {
    if (RAGGED == 1) return lessThan(4u * cell - line.skew + uvec4(0, 1, 2, 3), uvec4(p.steps));
    return bvec4((ALONG == 1 ? 4u * cell : cell) < p.steps);
}

// The source's element that holds a cell.
uint source_index(Line line, uint cell) {
    return (p.source_start + offset_of(line, cell)) / uint(LANES == 1 ? 4 / BYTES_OF(DTYPE) : 4);
}

// The bits of each of a cell's lanes.
uvec4 lanes_of(StoredCell stored, Line line, uint cell) {
#if LANES == 1
    uint position = (p.source_start + offset_of(line, cell)) % uint(4 / BYTES_OF(DTYPE));
    return uvec4(lane_of(DTYPE, stored, int(position)));
#elif BYTES_OF(DTYPE) == 1
    return (uvec4(stored) >> uvec4(0, 8, 16, 24)) & 0xffu;
#elif BYTES_OF(DTYPE) == 2
    return (stored.xxyy >> uvec4(0, 16, 0, 16)) & 0xffffu;
#else
    return stored;
#endif
}

float real_of(uint bits) {
    return QUANTISED == 1 ? dequantize(DTYPE, bits, p.scale, p.zero_point) : to_float(DTYPE, bits);
}

vec4 reals_of(uvec4 bits) {
    return vec4(real_of(bits.x), real_of(bits.y), real_of(bits.z), real_of(bits.w));
}
