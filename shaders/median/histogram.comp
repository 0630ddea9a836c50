#version 310 es
// Medians by counting, a byte of the key at a time from the highest. Each byte has a histogram of
// the cells whose higher bytes are the median's. A team of invocations shares a window's cells and
// histograms, and a workgroup's teams take neighbouring elements.
//
// The window slides down a block's rows. While the median's higher bytes stay the same, only the
// cells that enter and leave it need counting (Huang's method).
#define OWN_PARAMETERS uint block_rows; uint cells; uint edge_vectors;
#include "band.glsl"

// The whole band is one row.
uint stored(int row, int element) {
    return lane_of(SOURCE, source[uint(element) / PER_WORD], int(uint(element) % PER_WORD));
}

#define PAIRED 0
#include "../stencil/keys.glsl"

// In elements from the window's start: its cells; then vectors of two cells that enter on a step
// down, and two that leave. Zeros fill up both parts, and cancel in the second.
INPUT(2) Table { ivec4 offsets[]; };

#define TEAM (gl_LocalInvocationID.x % uint(TEAMS))
#define MEMBER (gl_LocalInvocationID.x / uint(TEAMS))
const uint MEMBERS = uint(THREADS / TEAMS);

// A counter for each value of a byte, and then a coarse one for each sixteen of those.
const uint COARSE = 256u;
const uint COUNTERS_A_WORD = uint(32 / COUNTER_BITS);
const uint WORDS = (COARSE + 16u) / COUNTERS_A_WORD;

// The teams' words alternate, so that each team keeps to its own bank.
shared uint histograms[WORDS * uint(TEAMS * BYTES_OF(SOURCE))];
shared uint medians[TEAMS];

// The byte that is being found, from 0 for the lowest, and the key's bits above it.
uint digit, key;

uint word_of(uint counter) {
    return (digit * WORDS + counter / COUNTERS_A_WORD) * uint(TEAMS) + TEAM;
}

uint shift_of(uint counter) {
    return counter % COUNTERS_A_WORD * uint(COUNTER_BITS);
}

void clear() {
    for (uint i = MEMBER; i < WORDS; i += MEMBERS) histograms[word_of(i * COUNTERS_A_WORD)] = 0u;
}

// Four cells' bytes. One whose higher bytes are not the key's is above 255.
uvec4 bytes_at(int window, uint vector) {
    ivec4 cells = window + offsets[vector];
    uvec4 keys = uvec4(tap(0, cells.x), tap(0, cells.y), tap(0, cells.z), tap(0, cells.w));
    return BYTES_OF(SOURCE) == 1 ? keys : (keys ^ key) >> 8u * digit;
}

// A counter may borrow from its neighbour for a while, but has paid it back by the next barrier.
void count(uint byte, int change) {
    if (BYTES_OF(SOURCE) == 1 || byte < 256u) {
        uint coarse = COARSE + byte / 16u;
        atomicAdd(histograms[word_of(byte)], uint(change) << shift_of(byte));
        atomicAdd(histograms[word_of(coarse)], uint(change) << shift_of(coarse));
    }
}

void count_window(int window) {
    for (uint cell = 4u * MEMBER; cell < p.cells; cell += 4u * MEMBERS) {
        uvec4 bytes = bytes_at(window, cell / 4u);
        count(bytes.x, 1);
        count(bytes.y, int(cell + 1u < p.cells));
        count(bytes.z, int(cell + 2u < p.cells));
        count(bytes.w, int(cell + 3u < p.cells));
    }
}

void count_edges(int window) {
    for (uint vector = MEMBER; vector < p.edge_vectors; vector += MEMBERS) {
        uvec4 bytes = bytes_at(window, (p.cells + 3u) / 4u + vector);
        count(bytes.x, 1);
        count(bytes.y, 1);
        count(bytes.z, -1);
        count(bytes.w, -1);
    }
}

// Which of sixteen counters holds a rank. The rank becomes that within the counter.
uint find_among(uint first_counter, inout uint rank) {
    uint first = word_of(first_counter), passed = 0u, below = 0u, total = 0u;
    FOR_UNROLLED(i, 15) {
        uint word = histograms[first + uint(i) / COUNTERS_A_WORD * uint(TEAMS)];
        total += (word >> shift_of(uint(i))) & (~0u >> (32 - COUNTER_BITS));
        passed += uint(total <= rank);
        below = mix(below, total, total <= rank);
    }
    rank -= below;
    return passed;
}

// Leaves the median in `key`, where the last row's was. Only the first member gets its lowest byte.
void find_median(int window, bool is_first_row) {
    uint last = key, rank = p.cells / 2u;
    key = 0u;
    FOR_ROLLED(found, BYTES_OF(SOURCE)) {
        digit = BYTES_OF(SOURCE) == 1 ? 0u : uint(BYTES_OF(SOURCE) - 1 - found);
        bool slides = !is_first_row && (last ^ key) >> 8u * digit < 256u;
        if (!slides) clear();
        if (is_first_row || found > 0) SHARED_BARRIER();
        if (slides) count_edges(window);
        else count_window(window);
        SHARED_BARRIER();
        if (digit > 0u || MEMBER == 0u) {
            uint first = 16u * find_among(COARSE, rank);
            key |= (first + find_among(first, rank)) << 8u * digit;
        }
    }
}

void main() {
    uvec4 origin = block_origin(GROUP_INDEX, uvec3(TEAMS, p.block_rows, 1));
    uint element = min(origin.x + TEAM, p.extent.x - 1u);
    uint rows = min(p.block_rows, p.extent.y - origin.y);
    key = 0u;
    for (uint row = 0u; row < rows; row++) {
        uvec4 place = origin + uvec4(gl_LocalInvocationID.x * PER_WORD, row, 0, 0);
        find_median(int(row_start(p.source, place) * PER_WORD + element), row == 0u);
        if (MEMBER == 0u) medians[TEAM] = finish(key, 0);
        // This also keeps the next row's counting from a histogram that is still being read.
        SHARED_BARRIER();
        uint first = place.x - origin.x, word = 0u;
        if (first < uint(TEAMS)) {
            FOR_UNROLLED(i, int(PER_WORD)) word |= medians[first + uint(i)] << i * BITS_OF(SOURCE);
            store(place, word);
        }
    }
}
