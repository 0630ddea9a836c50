#version 310 es
// Running sums along lines, into 32-bit elements. A team moves along its line in rounds, of which
// each member takes CELLS consecutive cells.
#define DEST_BYTES 4
#include "../reduce/lines.glsl"

#if IS_FLOAT(DTYPE) || QUANTISED
#define Number float
#define Numbers vec4
#define numbers_of reals_of
#else
#define Number uint
#define Numbers uvec4
Numbers numbers_of(uvec4 bits) {
    return uvec4(to_uint(DTYPE, bits.x), to_uint(DTYPE, bits.y), to_uint(DTYPE, bits.z),
                 to_uint(DTYPE, bits.w));
}
#endif

// One sum for each line that a cell has a part in.
#if ALONG
#define PerLine Number
#else
#define PerLine Numbers
#endif

#if SCATTERED
OUTPUT(0) Dest { Number dest[]; };
#else
OUTPUT(0) Dest { Numbers dest[]; };
#endif
#if !IN_PLACE
INPUT(1) Source { Stored source[]; };
#endif
#if SEGMENTED && IN_PLACE
OUTPUT(1) State { PerLine state[]; };
#elif SEGMENTED
OUTPUT(2) State { PerLine state[]; };
#endif

shared PerLine parts[GROUP_SIZE], squad_parts[GROUP_SIZE];

Numbers load(Line line, uint cell) {
    bvec4 inside = lanes_inside(line, cell);
    Places index = index_of(p.source_start, line, cell);
#if IN_PLACE
    Numbers numbers = any(inside) ? CELL_AT(Numbers, dest, index) : Numbers(0);
#else
    Loaded loaded = any(inside) ? CELL_AT(Loaded, source, index) : Loaded(0);
    Numbers numbers = numbers_of(lanes_of(loaded, line, cell));
#endif
    return mix(Numbers(0), numbers, inside);
}

void store(Line line, uint cell, Numbers sums) {
    if (line.is_spare) return;
    bvec4 inside = lanes_inside(line, cell);
    Places place = p.dest_start + offset_of(line, cell);
#if SCATTERED
    UNROLL for (int i = 0; i < 4; i++) {
        if (inside[i]) dest[place[i]] = sums[i];
    }
#else
    if (all(inside)) {
        dest[place / 4u] = sums;
    } else if (RAGGED == 1) {
        if (inside.x) dest[place / 4u].x = sums.x;
        if (inside.y) dest[place / 4u].y = sums.y;
        if (inside.z) dest[place / 4u].z = sums.z;
        if (inside.w) dest[place / 4u].w = sums.w;
    }
#endif
}

// The sum of `carry` and the earlier members' values. All the members' are then added to `carry`.
PerLine sum_before(Line line, PerLine value, inout PerLine carry) {
    const uint SQUAD = uint(TEAM / SQUADS);
    uint squad = line.member / SQUAD, rank = line.member % SQUAD;
    PerLine in_squad = PerLine(0), before = carry, in_team = PerLine(0);
    parts[gl_LocalInvocationIndex] = value;
    SHARED_BARRIER();
    UNROLL for (uint i = 0u; i < SQUAD - 1u; i++) {
        if (i < rank) in_squad += parts[teammate(line, squad * SQUAD + i)];
    }
    if (rank == SQUAD - 1u) squad_parts[teammate(line, squad)] = in_squad + value;
    SHARED_BARRIER();
    UNROLL for (uint i = 0u; i < uint(SQUADS); i++) {
        if (i == squad) before += in_team + in_squad;
        in_team += squad_parts[teammate(line, i)];
    }
    carry += in_team;
    return before;
}

void main() {
    Line line = own_line();
    PerLine carry = PerLine(0);
#if SEGMENTED
    if (p.is_first_segment == 0u) carry = state[line.team];
#endif
    uint cells = ALONG == 1 ? (p.line_length + uint(3 + 3 * RAGGED)) / 4u : p.line_length;
    for (uint done = 0u; done < cells; done += uint(TEAM * CELLS)) {
        uint first = done + line.member * uint(CELLS);
        Numbers sums[CELLS];
        PerLine own = PerLine(0);
        UNROLL for (int i = 0; i < CELLS; i++) sums[i] = load(line, first + uint(i));
        UNROLL for (int i = 0; i < CELLS; i++) {
#if ALONG
            UNROLL for (int lane = 0; lane < 4; lane++) sums[i][lane] = own += sums[i][lane];
#else
            sums[i] = own += sums[i];
#endif
        }
        PerLine before = sum_before(line, own, carry);
        UNROLL for (int i = 0; i < CELLS; i++) store(line, first + uint(i), before + sums[i]);
    }
#if SEGMENTED
    if (line.member == 0u && !line.is_spare) state[line.team] = carry;
#endif
}
