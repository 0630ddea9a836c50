#version 310 es
// Tiles whose members are invocations. A block is in registers, its rows and columns in fours.
#include "tiles.glsl"

const int STRIP = BLOCK_ROWS < 4 ? BLOCK_ROWS : 4, QUADS = BLOCK_COLUMNS / 4;

vec4 sums[BLOCK_ROWS * QUADS];

// With a gap after each four lines, neighbouring members read from different banks.
int slot_of(int line) {
    return line * CELLS + (line >> 2);
}

// Every fourth tap follows on, since neighbouring teams read those at once.
int slot_of_tap(int tap) {
    return ((tap & 3) * CELLS + (tap >> 2)) * WEIGHT_LINES;
}

uvec4 staged(uvec4 cell) {
    return floatBitsToUint(values_of(cell));
}

// This member's (row, column) in its team, and the team. Four neighbours make a square, because
// shared memory serves them sooner where they read in pairs.
ivec3 member() {
    uvec2 sides = uvec2(MEMBERS_DOWN, MEMBERS_ACROSS), square = min(sides, 2u);
    uint own = gl_LocalInvocationID.x, outer = own / (square.x * square.y);
    uvec2 squares = sides / square, within = uvec2(own / square.y, own) % square;
    uvec2 place = uvec2(outer / squares.y, outer) % squares * square + within;
    return ivec3(place, TEAMS > 1 ? own / (sides.x * sides.y) : 0u);
}

int row_of(int i) {
    return STRIP * (member().x + i / STRIP * MEMBERS_DOWN) + i % STRIP;
}

int quad_of(int j) {
    return member().y + j * MEMBERS_ACROSS;
}

void clear_block() {
    FOR_UNROLLED(i, BLOCK_ROWS * QUADS) sums[i] = vec4(0.0);
}

vec4 staged_values(int slot) {
    return uintBitsToFloat(tile[slot]);
}

// For each of a turn's four taps, its weights in one of this member's quads.
mat4 staged_weights(int j, int turn) {
#if CELL_COLUMNS > 1
    int first = member().z * WEIGHT_LINES + quad_of(0), pitch = slot_of_tap(1);
    int slot = first + j * MEMBERS_ACROSS + turn * TEAMS * WEIGHT_LINES;
#else
    int first = slot_of(4 * quad_of(0)) + member().z, pitch = CELLS;
    int slot = first + slot_of(4 * j * MEMBERS_ACROSS) + turn * TEAMS;
#endif
    mat4 cells = mat4(staged_values(slot), staged_values(slot + pitch),
                      staged_values(slot + 2 * pitch), staged_values(slot + 3 * pitch));
    return CELL_COLUMNS > 1 ? cells : transpose(cells);
}

void multiply_step() {
    int first_row = slot_of(COLUMNS + row_of(0)) + member().z;
#if PREFETCHES
    FOR_UNROLLED(turn, CELLS / TEAMS) {
#else
    FOR_ROLLED(turn, CELLS / TEAMS) {
#endif
        mat4 taps[QUADS];
        FOR_UNROLLED(j, QUADS) taps[j] = staged_weights(j, turn);
        FOR_UNROLLED(i, BLOCK_ROWS) {
            int down = i / STRIP * STRIP * MEMBERS_DOWN + i % STRIP;
            vec4 row = staged_values(first_row + slot_of(down) + turn * TEAMS);
            FOR_UNROLLED(j, QUADS) {
                vec4 sum = sums[i * QUADS + j];
                sum += row.x * taps[j][0];
                sum += row.y * taps[j][1];
                sum += row.z * taps[j][2];
                sums[i * QUADS + j] = sum + row.w * taps[j][3];
            }
        }
    }
}

void share_block(int first_row) {
    FOR_UNROLLED(i, BLOCK_ROWS) {
        int row = row_of(i) - first_row, slot = (member().z * ROUND_ROWS + row) * SUMS_PITCH;
        if (uint(row) < uint(ROUND_ROWS)) {
            FOR_UNROLLED(j, QUADS) tile[slot + quad_of(j)] = floatBitsToUint(sums[i * QUADS + j]);
        }
    }
}
