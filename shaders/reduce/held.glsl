// For a team that holds its line in registers, CELLS cells a member. See lines.glsl.
// Whoever includes this declares `PerLine`, `source`, and `dest` unless it is only to MEASURE.
#include "bytes.glsl"

shared PerLine parts[GROUP_SIZE], squad_parts[GROUP_SIZE];

PerLine combine(PerLine a, PerLine b, bool largest) {
    return largest ? max(a, b) : a + b;
}

// The largest of the members' values, or their sum, in two rounds.
PerLine over_team(Line line, vec4 lanes, bool largest) {
#if ALONG
    float value = lanes.x;
    UNROLL for (int i = 1; i < 4; i++) value = combine(value, lanes[i], largest);
#else
    vec4 value = lanes;
#endif
#if TEAM > 1
    parts[gl_LocalInvocationIndex] = value;
    SHARED_BARRIER();
    if (line.member < uint(SQUADS)) {
        UNROLL for (int i = SQUADS; i < TEAM; i += SQUADS) {
            value = combine(value, parts[teammate(line, line.member + uint(i))], largest);
        }
        squad_parts[gl_LocalInvocationIndex] = value;
    }
    SHARED_BARRIER();
    value = squad_parts[teammate(line, 0u)];
    UNROLL for (int i = 1; i < SQUADS; i++) {
        value = combine(value, squad_parts[teammate(line, uint(i))], largest);
    }
#endif
    return value;
}

uint cell_at(Line line, int slot) {
    return line.member + uint(slot * TEAM);
}

// Only the first and last of a member's cells can reach past the ends of a line.
bvec4 lanes_at(Line line, int slot) {
    bool is_inside = slot >= RAGGED && slot < CELLS - 1 - RAGGED;
    return is_inside ? line.has_line : lanes_inside(line, cell_at(line, slot));
}

// Lanes that are not in the line hold `outside`.
vec4 load(Line line, int slot, float outside) {
    uint cell = cell_at(line, slot);
    bvec4 inside = lanes_at(line, slot);
    Places index = index_of(p.source_start, line, cell);
    Loaded stored = any(inside) ? CELL_AT(Loaded, source, index) : Loaded(0);
    return mix(vec4(outside), reals_of(lanes_of(stored, line, cell)), inside);
}

#if !MEASURE
// The usual case, in which the stores can reuse the indices of the loads.
#if SAME_START
#define DEST_START p.source_start
#else
#define DEST_START p.dest_start
#endif

// Lanes' bits, side by side as they are stored.
uvec4 packed_lanes(uvec4 bits) {
    if (BYTES_OF(DTYPE) == 1) return uvec4(bits.x | bits.y << 8 | bits.z << 16 | bits.w << 24);
    return BYTES_OF(DTYPE) == 2 ? (bits.xz | bits.yw << 16).xyxy : bits;
}

uvec4 stored_words(vec4 reals) {
#if QUANTISED
    uvec4 bits = floatBitsToUint(reals);
    for (int i = 0; i < 4; i++) bits[i] = quantized(bits[i]);
    return packed_lanes(bits);
#else
    if (DTYPE == FLOAT32) return floatBitsToUint(reals);
    // Either neighbouring float16 is close enough, and exact rounding would double the work.
    return uvec4(packHalf2x16(reals.xy), packHalf2x16(reals.zw), 0, 0);
#endif
}

void store(Line line, int slot, vec4 reals) {
    uint cell = cell_at(line, slot);
    bvec4 inside = lanes_at(line, slot);
    if (!any(inside)) return;
    Places index = index_of(DEST_START, line, cell);
    uvec4 words = stored_words(reals);
#if SCATTERED
    uvec4 shifts = shifts_of(DEST_START, line, cell);
    uint word = 0u, mask = 0u;
    UNROLL for (int i = 0; i < 4; i++) {
        word |= lane_of(DTYPE, words, i) << shifts[i];
        mask |= inside[i] ? mask_of(DTYPE) << shifts[i] : 0u;
        int next = min(i + 1, 3);
        if (DEST_BYTES < 4 && i < 3 && inside[next] && index[next] == index[i]) continue;
        STORE_WORD(dest[index[i]], word, mask)
        word = mask = 0u;
    }
#else
    if (all(inside)) {
        dest[index] = Stored(words);
        return;
    }
    // A cell that two lines share takes atomic stores, which is why short ragged rows are slow.
    uvec4 masks = packed_lanes(uvec4(inside) * mask_of(DTYPE));
#if BYTES_OF(DTYPE) == 1
    STORE_WORD(dest[index], words.x, masks.x)
#elif BYTES_OF(DTYPE) == 2
    STORE_WORD(dest[index].x, words.x, masks.x)
    STORE_WORD(dest[index].y, words.y, masks.y)
#else
    STORE_WORDS(dest[index], words, masks)
#endif
#endif
}
#endif
