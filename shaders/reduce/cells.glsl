// How the invocations of a reduction or a scan find their elements, and load them.
//
// A cell is what an invocation loads at once: a box of the innermost axes, of shape CELL. Its z
// axis is cut from a longer one, and its x and y axes are whole. A kept axis in it leads from one
// line to another, so a cell has a part in LINES lines. A team shares those lines, and its members
// take their cells in turn. Lines that are too long for one workgroup are cut into slices.
//
// If the cut axis is RAGGED, its last cell is moved back to end with it. It then repeats some
// elements of the one before, but reads nothing outside the tensor.
#include "common.glsl"
#include "bytes.glsl"

layout(local_size_x = GROUP_SIZE) in;

PARAMETERS {
    // The place of the first cell.
    uvec4 marks, sources;
    uvec2 by_blocks, by_abreast, by_members;
    // A slice takes `blocks` workgroups. Of the teams in each, so many are `abreast`: neighbouring
    // invocations belong to neighbouring teams.
    uint first_group, blocks, teams, group_teams, abreast, members;
    // The cells of a team, in all and in one slice.
    uint depth, slice_depth;
    uint lines, cut_length, first_carry;
    float divisor;
} p;

// The strides of a cell's three axes, as places; then the kept axes and the reduced ones outside
// it.
INPUT(1) Table { uvec4 table[]; };
#include "axes.glsl"

#define DECLARE_SOURCE(binding, Unit, Block, units) INPUT(binding) Block { Unit units[]; };
EACH_SOURCE(DECLARE_SOURCE)
#include "reducers.glsl"
#if FUSED
// Defines `evaluated`, from the bits of each source to those of the element that is reduced.
#include "fused"
#endif

const int SPAN = CELL.x * CELL.y * CELL.z, LINES = KEPT.x * KEPT.y * KEPT.z;
const bool IS_CUT_KEPT = KEPT.z > 1;

// The marks are a byte of the destination, the number of a line, a position in that line, and one
// along the cut axis. The sources are a byte of each.
struct Place {
    uvec4 marks, sources;
};

ivec3 coordinates_of(int index, ivec3 shape) {
    return ivec3(index % shape.x, index / shape.x % shape.y, index / (shape.x * shape.y));
}

// Which of its cell's lines an element belongs to.
int line_of(int element) {
    ivec3 at = coordinates_of(element, CELL) % KEPT;
    return (at.z * KEPT.y + at.y) * KEPT.x + at.x;
}

// Somewhere else in the same cell.
Place within(Place place, ivec3 at) {
    UNROLL for (int axis = 0; axis < 3; ++axis) {
        place.marks += uint(at[axis]) * table[2 * axis];
        place.sources += uint(at[axis]) * table[2 * axis + 1];
    }
    return place;
}

Place advanced(Place place, int first, int rank, uint index) {
    place.marks += uvec4(locate(first, rank, index), locate(first + rank, rank, index));
    place.sources.xy += locate(first + 2 * rank, rank, index);
    if (SOURCES > 2) place.sources.zw += locate(first + 3 * rank, rank, index);
    return place;
}

// Where a team's first cell is, before any move back.
Place place_of_team(uint team) {
    return advanced(Place(p.marks, p.sources), 6, KEPT_RANK, team);
}

// How many positions along the cut axis a cell must be moved back by.
int excess_of(Place place) {
    return RAGGED == 1 ? max(int(place.marks.w - p.cut_length) + CELL.z, 0) : 0;
}

struct Member {
    // A spare invocation has no team. It keeps to the barriers, and stores nothing.
    bool is_spare;
    uint rank, slice;
    // The workgroup's first team, and the local index of its own team's first member.
    uint first_team, leader;
    // The cells of its slice.
    uint start, stop;
    // Of the team's first cell, once that has been moved back by `excess` along a kept axis.
    Place place;
    int excess;
};

Member own_member() {
    uint local = gl_LocalInvocationIndex, slice = divide(GROUP_INDEX, p.by_blocks);
    uint row = divide(local, p.by_abreast), tier = divide(row, p.by_members);
    uint rank = row - tier * p.members, in_group = local - (row - tier) * p.abreast;
    uint first_team = (GROUP_INDEX - slice * p.blocks) * p.group_teams;
    bool is_spare = in_group >= min(p.group_teams, p.teams - first_team);

    Place place = place_of_team(first_team + (is_spare ? 0u : in_group));
    int excess = IS_CUT_KEPT ? excess_of(place) : 0;
    uint leader = is_spare ? 0u : local - rank * p.abreast, start = slice * p.slice_depth;
    return Member(is_spare, rank, slice, first_team, leader, start,
                  min(start + p.slice_depth, p.depth), within(place, ivec3(0, 0, -excess)), excess);
}

// The local index of a member of the same team.
uint teammate(Member member, uint rank) {
    return member.leader + rank * p.abreast;
}

// How a source's elements lie in a cell. See the host's `_Access`.
const int APART = 0, ALIGNED = 1, SHIFTED = 2;

// All of this is known when compiling. A buffer is an array of units: uint, uvec2 or uvec4.
struct Source {
    int number, bytes, access, unit_bytes;
    // Zero for an axis of the cell along which it repeats, and else one.
    ivec3 varies;
};

uvec4 source_unit(Source source, uint index) {
#define LOAD_UNIT(binding, Unit, Block, units) \
    if (source.number == binding - 2) return as_vector(units[index]);
    EACH_SOURCE(LOAD_UNIT)
    return uvec4(0u);
}

struct Cell {
    Place place;
    // How many positions along the cut axis repeat the cell before.
    int excess;
    // The bytes of each source whose elements follow one another.
    uint words[SOURCES * WORDS];
};

void load_source(Source source, inout Cell cell) {
    int bytes = SPAN * source.bytes, unit_words = source.unit_bytes / 4;
    int lead = source.access == SHIFTED ? source.unit_bytes - source.bytes : 0;
    uint start = cell.place.sources[source.number], unit_bytes = uint(source.unit_bytes);
    uint first = start / unit_bytes;
    UNROLL for (int byte = 0; byte < lead + bytes; byte += source.unit_bytes) {
        // The last unit may not be needed, and may then lie outside the tensor.
        uint last = (start + uint(bytes - 1)) / unit_bytes;
        uvec4 unit = source_unit(source, byte < bytes ? first + uint(byte) / unit_bytes : last);
        UNROLL for (int i = 0; i < unit_words; ++i) {
            cell.words[source.number * WORDS + byte / 4 + i] = unit[i];
        }
    }
}

// The team's cell of this number.
Cell load_cell(Member member, uint number) {
    Cell cell;
    Place place = advanced(member.place, 6 + 4 * KEPT_RANK, REDUCED_RANK, number);
    cell.excess = IS_CUT_KEPT ? member.excess : excess_of(place);
    cell.place = within(place, ivec3(0, 0, IS_CUT_KEPT ? 0 : -cell.excess));
    UNROLL for (int i = 0; i < SOURCES * WORDS; ++i) cell.words[i] = 0u;
#define LOAD_SOURCE(n, source) if (source.access != APART) load_source(source, cell);
    EACH_READ(LOAD_SOURCE)
    return cell;
}

// Moves a source's bytes to the start of its words.
void shift_source(Source source, inout Cell cell) {
    uint start = cell.place.sources[source.number], bits = 8u * (start % 4u);
    int first = source.number * WORDS, last = first + WORDS - 1;
    UNROLL for (int words = 2; words > 0; --words) {
        if (4 * words >= source.unit_bytes) continue;
        bool moves = (start & uint(4 * words)) != 0u;
        UNROLL for (int i = first; i <= last; ++i) {
            cell.words[i] = mix(cell.words[i], cell.words[min(i + words, last)], moves);
        }
    }
    if (source.bytes >= 4) return;
    UNROLL for (int i = first; i <= last; ++i) {
        // A shift by 32 is undefined, but this multiplier wraps to zero there.
        uint next = cell.words[min(i + 1, last)] * (2u << (31u - bits));
        cell.words[i] = (cell.words[i] >> bits) + next;
    }
}

// Repeats add nothing to a plain sum once their bytes are cleared, which is quicker than a test of
// each element.
const bool CLEARS_REPEATS = KIND <= KIND_MEAN && FUSED == 0 && SOURCE_0.access != APART;

// This is apart from loading, or compilers would wait for one cell before they loaded the next.
void prepare_cell(inout Cell cell) {
#define SHIFT_SOURCE(n, source) if (source.access == SHIFTED) shift_source(source, cell);
    EACH_READ(SHIFT_SOURCE)
    if (CLEARS_REPEATS && !IS_CUT_KEPT && cell.excess > 0) {
        int bytes = cell.excess * CELL.x * CELL.y * SOURCE_0.bytes;
        UNROLL for (int i = 0; i < WORDS; ++i) {
            int bits = max(8 * bytes - 32 * i, 0);
            cell.words[i] &= mix(0u, ~0u << (bits & 31), bits < 32);
        }
    }
}

uvec4 source_bits(Source source, Cell cell, int element) {
    uint mask = ~0u >> max(32 - 8 * source.bytes, 0);
    if (source.access == APART) {
        ivec3 at = coordinates_of(element, CELL) * source.varies;
        uint byte = within(cell.place, at).sources[source.number];
        uvec4 unit = source_unit(source, byte / uint(source.unit_bytes));
        return source.bytes < 4 ? uvec4(unit.x >> 8u * (byte % 4u) & mask, 0u, 0u, 0u) : unit;
    }
    int byte = element * source.bytes, first = source.number * WORDS + byte / 4;
    uvec4 bits = uvec4(0u);
    UNROLL for (int i = 0; 4 * i < source.bytes; ++i) {
        bits[i] = cell.words[first + i] >> 8 * (byte % 4) & mask;
    }
    return bits;
}

// What one element adds to its line.
State state_at(Cell cell, int element) {
    ivec3 where = coordinates_of(element, CELL);
#if FROM_STATES
    State state = State(source_bits(SOURCE_0, cell, element));
#else
#if IS_PLAIN_EXTREME && !FUSED
    // A shift alone is quicker than isolating the element.
    if (SOURCE_0.access != APART) {
        int byte = element * SOURCE_0.bytes;
        return cell.words[byte / 4] << 8 * (4 - SOURCE_0.bytes - byte % 4);
    }
#endif
    uvec2 at[SOURCES];
#define READ_SOURCE(n, source) at[n] = source_bits(source, cell, element).xy;
    EACH_READ(READ_SOURCE)
#if FUSED
    uvec2 bits = as_vector(evaluated(at)).xy;
#else
    uvec2 bits = at[0];
#endif
    // A kept axis leads to no other position.
    ivec3 along = where * ivec3(equal(KEPT, ivec3(1)));
    State state = state_of(bits, within(cell.place, along).marks.z);
#endif
    // An extreme does not change if an element counts twice.
    bool is_repeat = !(IS_CUT_KEPT || IS_IDEMPOTENT || CLEARS_REPEATS) && where.z < cell.excess;
    return is_repeat ? NO_STATE : state;
}
