#version 310 es
// A workgroup goes through one image's candidates of the round, a tile at a time, and adds those
// that survive to the kept boxes. It writes the ones that fall in the page that is bound.
#define OWN_PARAMETERS uint turn, max_output, page_first, page_size, own_tiles;
#include "candidates.glsl"

OUTPUT(0) States { State states[]; };
INPUT(1) Candidates { Candidate candidates[]; };
OUTPUT(2) Kept { Candidate kept[]; };
// As pairs.comp writes it.
INPUT(3) Mask { uvec4 mask[]; };

// A flag for each of the round's candidates.
shared uint survivors[4 * MOST_TILES];

uvec4 survivors_of(uint tile) {
    uint at = 4u * tile;
    return uvec4(survivors[at], survivors[at + 1u], survivors[at + 2u], survivors[at + 3u]);
}

uvec4 rivals_of(uint tile, uint rival_tile) {
    return mask[AT(3, (tile * p.own_tiles + rival_tile) * TILE + LOCAL)];
}

bool loses_to_earlier_tile(uint tile) {
    uvec4 winners = uvec4(0u);
    for (uint first = 0u; first < tile; first += uint(LOADS)) {
        UNROLL for (int i = 0; i < LOADS; i++) {
            uint earlier = min(first + uint(i), tile - 1u);
            winners |= rivals_of(tile, earlier) & survivors_of(earlier);
        }
    }
    return winners != uvec4(0u);
}

// All candidates answer at once to the others' last answers, until none changes. The first n are
// final after n turns, and it takes only as many as the longest chain of rivals.
uvec4 settle(uint tile, uvec4 rivals, bool may_survive, out bool survives) {
    uvec4 answers = uvec4(0u), last;
    survives = false;
    do {
        bool answer = may_survive && (rivals & answers) == uvec4(0u);
        if (answer != survives) atomicXor(survivors[4u * tile + LOCAL / 32u], 1u << LOCAL % 32u);
        survives = answer;
        last = answers;
        SHARED_BARRIER();
        answers = survivors_of(tile);
        SHARED_BARRIER();
    } while (answers != last);
    return answers;
}

// How many of the first n flags are set.
uint count_below(uvec4 flags, uint n) {
    uvec4 word = uvec4(0u, 1u, 2u, 3u), own = uvec4(n / 32u);
    uvec4 below = mix(uvec4(0u), uvec4((1u << n % 32u) - 1u), equal(word, own));
    uvec4 counts = uvec4(bitCount(mix(flags & below, flags, lessThan(word, own))));
    return counts.x + counts.y + counts.z + counts.w;
}

void main() {
    uint count = states[AT(0, 0u)].counts[p.turn], start = states[AT(0, 0u)].start;
    uint stop = min(states[AT(0, 0u)].stop, p.first + p.size);
    for (uint i = LOCAL; i < 4u * p.own_tiles; i += TILE) survivors[i] = 0u;
    SHARED_BARRIER();
    for (uint tile = 0u; p.first + tile * TILE < stop && count < p.max_output; tile++) {
        uint own = tile * TILE + LOCAL, position = p.first + own;
        Candidate candidate = candidates[AT(1, own)];
        uvec4 rivals = rivals_of(tile, tile);
        bool is_out = loses_to_earlier_tile(tile) || candidate.is_suppressed != 0u, survives;
        uvec4 flags = settle(tile, rivals, !is_out && start <= position && position < stop, survives);
        uint in_page = count + count_below(flags, LOCAL) - p.page_first;
        if (survives && in_page < p.page_size) kept[AT(2, in_page)] = candidate;
        count += count_below(flags, TILE);
    }
    if (LOCAL == 0u) states[AT(0, 0u)].counts[p.turn ^ 1u] = min(count, p.max_output);
}
