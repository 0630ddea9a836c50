#version 450
// Tiles whose members are subgroups. A block is made of cooperative matrices of 16 by 16.
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#include "tiles.glsl"

#define ROWS_MATRIX coopmat<float16_t, gl_ScopeSubgroup, 16, 16, gl_MatrixUseA>
#define COLUMNS_MATRIX coopmat<float16_t, gl_ScopeSubgroup, 16, 16, gl_MatrixUseB>
#define SUMS_MATRIX coopmat<float, gl_ScopeSubgroup, 16, 16, gl_MatrixUseAccumulator>

const int DOWN = BLOCK_ROWS / 16, ACROSS = BLOCK_COLUMNS / 16;
// A spare cell puts neighbouring lines in different banks.
const int PITCH = CELLS + 1, TAP_PITCH = DEPTH / 16 * WEIGHT_LINES + 1;

SUMS_MATRIX sums[DOWN * ACROSS];

int slot_of(int line) {
    return line * PITCH;
}

// The step's matrices lie side by side.
int slot_of_tap(int tap) {
    return (tap & 15) * TAP_PITCH + (tap >> 4) * WEIGHT_LINES;
}

uvec4 staged(uvec4 cell) {
    return cell;
}

// The first row and column of this member's block, and its team.
ivec3 member() {
    uvec2 sides = uvec2(MEMBERS_DOWN, MEMBERS_ACROSS);
    uvec2 place = uvec2(gl_SubgroupID / sides.y, gl_SubgroupID) % sides;
    return ivec3(place * uvec2(BLOCK_ROWS, BLOCK_COLUMNS), gl_SubgroupID / (sides.x * sides.y));
}

void clear_block() {
    FOR_UNROLLED(i, DOWN * ACROSS) sums[i] = SUMS_MATRIX(0.0);
}

void multiply_step() {
    FOR_UNROLLED(turn, DEPTH / 16 / TEAMS) {
        int cell = 2 * (member().z + turn * TEAMS);
        ROWS_MATRIX rows[DOWN];
        FOR_UNROLLED(i, DOWN) {
            coopMatLoad(rows[i], tile, slot_of(COLUMNS + member().x + 16 * i) + cell, PITCH,
                        gl_CooperativeMatrixLayoutRowMajor);
        }
        FOR_UNROLLED(j, ACROSS) {
            COLUMNS_MATRIX columns;
#if CELL_COLUMNS > 1
            coopMatLoad(columns, tile, cell / 2 * WEIGHT_LINES + member().y / CELL + 2 * j,
                        TAP_PITCH, gl_CooperativeMatrixLayoutRowMajor);
#else
            coopMatLoad(columns, tile, slot_of(member().y + 16 * j) + cell, PITCH,
                        gl_CooperativeMatrixLayoutColumnMajor);
#endif
            FOR_UNROLLED(i, DOWN) {
                sums[i * ACROSS + j] = coopMatMulAdd(rows[i], columns, sums[i * ACROSS + j]);
            }
        }
    }
}

void share_block(int first_row) {
    FOR_UNROLLED(i, DOWN) {
        int row = member().x + 16 * i - first_row;
        int slot = (member().z * ROUND_ROWS + row) * SUMS_PITCH + member().y / 4;
        if (uint(row) < uint(ROUND_ROWS)) {
            FOR_UNROLLED(j, ACROSS) {
                coopMatStore(sums[i * ACROSS + j], tile, slot + 4 * j, SUMS_PITCH,
                             gl_CooperativeMatrixLayoutRowMajor);
            }
        }
    }
}
