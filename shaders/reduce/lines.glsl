// Lines along one axis of a tensor, each shared by a team of TEAM invocations.
//
// A cell is four elements. Where the axis is the innermost (ALONG), they are neighbours in one
// line, and a line that does not start and end with a cell is RAGGED. Otherwise they belong to four
// lines: neighbours if every such cell is aligned, and else SCATTERED ones, each loaded alone.
// A SEGMENTED line takes several launches, which hand on a state.
// Whoever includes this defines DEST_BYTES, the size of a destination element.
#include "common.glsl"
#if QUANTISED
// Defines `dequantized` and `quantized`, between stored bits and a float's.
#include "fused"
#else
#include "numbers.glsl"
#endif

layout(local_size_x = GROUP_SIZE) in;

// Positions and strides count elements.
PARAMETERS {
    uint first_group, is_first_segment;
    uint teams, lines, columns, line_length, line_stride, slab_stride;
    uint source_start, dest_start;
} p;

// A buffer's element, and what is loaded for a cell.
#if SCATTERED || BYTES_OF(DTYPE) == 1
#define Stored uint
#elif BYTES_OF(DTYPE) == 2
#define Stored uvec2
#else
#define Stored uvec4
#endif

#if SCATTERED
#define Places uvec4
#define Loaded uvec4
#define CELL_AT(Type, array, i) Type(array[i.x], array[i.y], array[i.z], array[i.w])
#else
#define Places uint
#define Loaded Stored
#define CELL_AT(Type, array, i) array[i]
#endif

const uvec4 LANES = uvec4(0, 1, 2, 3);
const uint GROUP_TEAMS = uint(GROUP_SIZE / TEAM);
// Neighbouring invocations take neighbouring cells, so a team's members may be this far apart.
const uint MEMBER_STRIDE = ALONG == 1 ? 1u : GROUP_TEAMS;

struct Line {
    uint team, member;
    // The last group's spare teams repeat the last line, and must write nothing.
    bool is_spare;
    Places start;
    // The last scattered lanes may have no line, and then repeat the last.
    bvec4 has_line;
    // How far into its first cell a ragged line starts.
    uint skew;
};

Line own_line() {
    uint local = gl_LocalInvocationIndex;
    uint team = GROUP_INDEX * GROUP_TEAMS + (ALONG == 1 ? local / uint(TEAM) : local % GROUP_TEAMS);
    bool is_spare = team >= p.teams;
    team = min(team, p.teams - 1u);
#if SCATTERED
    // Neighbouring teams take neighbouring lines, so that each of their loads is one stretch. But
    // results that share a word must come from one cell, or each would need atomics.
    uint first = team - team % GROUP_TEAMS, apart = min(GROUP_TEAMS, p.teams - first);
    uvec4 numbers = DEST_BYTES < 4 ? 4u * team + LANES : 3u * first + team + LANES * apart;
    bvec4 has_line = lessThan(numbers, uvec4(p.lines));
    numbers = min(numbers, p.lines - 1u);
#else
    uint numbers = 4u * team;
    bvec4 has_line = bvec4(true);
#endif
#if ALONG
    uint start = team * p.slab_stride, skew = RAGGED == 1 ? (p.source_start + start) % 4u : 0u;
#else
    Places start = numbers + numbers / p.columns * (p.slab_stride - p.columns);
    uint skew = 0u;
#endif
    return Line(team, local / MEMBER_STRIDE % uint(TEAM), is_spare, start, has_line, skew);
}

// The local index of a member of the same team.
uint teammate(Line line, uint member) {
    return gl_LocalInvocationIndex + (member - line.member) * MEMBER_STRIDE;
}

Places offset_of(Line line, uint cell) {
    return line.start + (ALONG == 1 ? 4u * cell - line.skew : cell * p.line_stride);
}

// Which of a cell's lanes are in the line.
bvec4 lanes_inside(Line line, uint cell) {
    if (RAGGED == 1) return lessThan(4u * cell - line.skew + LANES, uvec4(p.line_length));
    return (ALONG == 1 ? 4u * cell : cell) < p.line_length ? line.has_line : bvec4(false);
}

// The buffer's element that holds a cell, where the first line starts at `start`.
Places index_of(uint start, Line line, uint cell) {
    const uint EACH = uint(SCATTERED == 1 ? 4 / BYTES_OF(DTYPE) : 4);
    return (start + offset_of(line, cell)) / EACH;
}

// How many bits into its word each scattered lane lies.
Places shifts_of(uint start, Line line, uint cell) {
    return (start + offset_of(line, cell)) * uint(BITS_OF(DTYPE)) % 32u;
}

// The bits of each of a cell's lanes.
uvec4 lanes_of(Loaded stored, Line line, uint cell) {
#if SCATTERED
    return stored >> shifts_of(p.source_start, line, cell) & mask_of(DTYPE);
#elif BYTES_OF(DTYPE) == 1
    return (uvec4(stored) >> uvec4(0, 8, 16, 24)) & 0xffu;
#elif BYTES_OF(DTYPE) == 2
    return (stored.xxyy >> uvec4(0, 16, 0, 16)) & 0xffffu;
#else
    return stored;
#endif
}

float real_of(uint bits) {
#if QUANTISED
    return uintBitsToFloat(dequantized(bits));
#else
    return to_float(DTYPE, bits);
#endif
}

vec4 reals_of(uvec4 bits) {
    return vec4(real_of(bits.x), real_of(bits.y), real_of(bits.z), real_of(bits.w));
}
