// A workgroup sums a tile of ROWS by COLUMNS. At each step it stages DEPTH taps of them in shared
// memory. Its TEAMS share out each step's taps, and a team's members each hold a block of
// BLOCK_ROWS by BLOCK_COLUMNS sums. All are powers of two.
//
//   PREFETCHES                       1 to load ahead, which takes registers
//   SOURCE_ACROSS, WEIGHTS_ACROSS    1 if neighbouring rows or columns lie closer than taps do
//   DEST_ACROSS                      1 if its rows lie closer than its columns
//   ROUND_ROWS                       the rows whose sums fit in shared memory together
#include "operands.glsl"
#include "results.glsl"

const int CELLS = DEPTH / CELL;
// A step's cells of weights make a grid with these sides.
const int CELL_TAPS = CELL / CELL_COLUMNS;
const int WEIGHT_LINES = COLUMNS / CELL_COLUMNS, WEIGHT_ITEMS = DEPTH / CELL_TAPS;
const int MEMBERS_DOWN = ROWS / BLOCK_ROWS, MEMBERS_ACROSS = COLUMNS / BLOCK_COLUMNS;
// A spare vector puts the sums of neighbouring rows in different banks.
const int SUMS_PITCH = COLUMNS / 4 + 1;

// A step's cells: the columns', and then the rows'. At the end, each team's sums for a round.
shared uvec4 tile[SHARED_VECTORS];

// The including shader says how members hold their blocks.
// Where a line's cells start in `tile`, or a tap's if cells are of columns, and how one is kept.
int slot_of(int line);
int slot_of_tap(int tap);
uvec4 staged(uvec4 cell);
void clear_block();
void multiply_step();
// Puts the sums of a round's rows in `tile`.
void share_block(int first_row);

// The (line, item) that this invocation takes at a turn, when a workgroup goes through a grid.
ivec2 place_at(int turn, int lines, int items, bool across) {
    int own = int(gl_LocalInvocationID.x), before = turn * GROUP_SIZE;
    int inner = across ? lines : items;
    ivec2 place = ivec2(own >> findLSB(inner), own & (inner - 1));
    place += ivec2(before / inner, before % inner);
    return across ? place.yx : place;
}

#define TURNS(lines, items) (((lines) * (items) + GROUP_SIZE - 1) / GROUP_SIZE)
#define HAS_PLACE(lines, items) \
    ((lines) * (items) >= GROUP_SIZE || gl_LocalInvocationID.x < uint((lines) * (items)))
#define FOR_EACH_SOURCE_CELL(i) if (HAS_PLACE(ROWS, CELLS)) FOR_UNROLLED(i, TURNS(ROWS, CELLS))
#define FOR_EACH_WEIGHT_CELL(i) \
    if (HAS_PLACE(COLUMNS, CELLS)) FOR_UNROLLED(i, TURNS(COLUMNS, CELLS))
#define SOURCE_PLACE(i) place_at(i, ROWS, CELLS, SOURCE_ACROSS == 1)
#define WEIGHT_PLACE(i) place_at(i, WEIGHT_LINES, WEIGHT_ITEMS, WEIGHTS_ACROSS == 1)

Row windows[TURNS(ROWS, CELLS)];
uint weight_starts[TURNS(COLUMNS, CELLS)];
uvec4 source_cells[TURNS(ROWS, CELLS)], weight_cells[TURNS(COLUMNS, CELLS)];

void load_step(uint tap) {
    FOR_EACH_WEIGHT_CELL(i) {
        weight_cells[i] = weight_cell(weight_starts[i], tap + uint(WEIGHT_PLACE(i).y * CELL_TAPS));
    }
    FOR_EACH_SOURCE_CELL(i) {
        source_cells[i] = source_cell(windows[i], tap + uint(SOURCE_PLACE(i).y * CELL));
    }
}

void stage_step() {
    FOR_EACH_WEIGHT_CELL(i) {
        ivec2 place = WEIGHT_PLACE(i);
        int slot = CELL_COLUMNS > 1 ? slot_of_tap(place.y) + place.x : slot_of(place.x) + place.y;
        tile[slot] = staged(weight_cells[i]);
    }
    FOR_EACH_SOURCE_CELL(i) {
        ivec2 place = SOURCE_PLACE(i);
        tile[slot_of(COLUMNS + place.x) + place.y] = staged(source_cells[i]);
    }
}

// Adds up the teams' sums of a round, whose first row and column are `corner`.
void store_round(uint start, uint batch, uvec2 corner) {
    const int RUNS = COLUMNS / RUN;
    for (int turn = 0; turn < TURNS(ROUND_ROWS, RUNS); turn++) {
        ivec2 place = place_at(turn, ROUND_ROWS, RUNS, DEST_ACROSS == 1) * ivec2(1, RUN);
        uvec2 at = corner + uvec2(place);
        if (HAS_PLACE(ROUND_ROWS, RUNS) && all(lessThan(at, uvec2(p.rows, p.columns)))) {
            int slot = place.x * SUMS_PITCH + (place.y >> 2);
            vec4 total = uintBitsToFloat(tile[slot]);
            for (int team = 1; team < TEAMS; team++) {
                total += uintBitsToFloat(tile[slot + team * ROUND_ROWS * SUMS_PITCH]);
            }
            if (RUN == 1) total.x = uintBitsToFloat(word_of(floatBitsToUint(total), place.y & 3));
            store_run(start, batch, at.x, at.y, total);
        }
    }
}

void main() {
    uvec2 tiles = (uvec2(p.rows, p.columns) - 1u) / uvec2(ROWS, COLUMNS) + 1u;
    uint line = GROUP_INDEX / tiles.y, batch = line / tiles.x;
    uvec2 corner = uvec2(line - batch * tiles.x, GROUP_INDEX - line * tiles.y);
    corner *= uvec2(ROWS, COLUMNS);
    uvec3 starts = starts_of(batch);

    // Rows and columns past the end repeat the last, and their sums are not stored.
    FOR_EACH_SOURCE_CELL(i) {
        windows[i] = row_at(starts.x, min(corner.x + uint(SOURCE_PLACE(i).x), p.rows - 1u));
    }
    FOR_EACH_WEIGHT_CELL(i) {
        uint last = p.columns - uint(CELL_COLUMNS);
        uint column = min(corner.y + uint(WEIGHT_PLACE(i).x * CELL_COLUMNS), last);
        weight_starts[i] = starts.y + column * p.weight_strides.w;
    }

    prepare_taps();
    clear_block();
    if (PREFETCHES == 1) load_step(0u);
    for (uint tap = 0u; tap < p.depth; tap += uint(DEPTH)) {
        if (PREFETCHES == 0) load_step(tap);
        stage_step();
        SHARED_BARRIER();
        if (PREFETCHES == 1) load_step(tap + uint(DEPTH));
        multiply_step();
        SHARED_BARRIER();
    }

    FOR_ROLLED(pass, ROWS / ROUND_ROWS) {
        if (pass > 0) SHARED_BARRIER();
        share_block(pass * ROUND_ROWS);
        SHARED_BARRIER();
        store_round(starts.z, batch, corner + uvec2(pass * ROUND_ROWS, 0));
    }
}
