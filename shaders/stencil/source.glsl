// Reads the source, through its border. Nothing here has a branch, since some drivers take very
// long to compile one for every tap.

// What one load takes.
#if UNIT_BYTES == 4
#define Unit uint
#define WORD_OF(unit, word) unit
#else
#if UNIT_BYTES == 8
#define Unit uvec2
#else
#define Unit uvec4
#endif
#define WORD_OF(unit, word) unit[word]
#endif

INPUT(0) Source { Unit source[]; };
// The border, as the sources of the TOP rows before the image, a spare word and the BOTTOM rows
// after it, and likewise for columns; each side's scales and zero points; the formula's constants.
INPUT(2) Table { uint table[]; };

const int FIRST_SCALE = HEIGHT + WIDTH;
// The source of a position in a constant border. It is below every other.
const int NOWHERE = -0x40000000;

uint constant_word(int index) {
    return table[FIRST_SCALE + 2 * (SOURCE_SCALES + DEST_SCALES) + index];
}

uint row_address(uvec3 surface, int row, int plane) {
    return uint(row) * surface.x + uint(plane) * surface.y + surface.z;
}

int source_position(int position, int count, int first_entry, int before, int after) {
    int nearest = clamp(position, 0, count - 1), past = clamp(position - nearest, -before, after);
    if (REPLICATES != 0) return nearest;
    return mix(int(table[first_entry + before + past]), position, past == 0);
}

int source_row(int y) {
    return source_position(y, p.extent.y, 0, TOP, BOTTOM);
}

int source_column(int x) {
    return source_position(x, p.extent.x, HEIGHT, LEFT, RIGHT);
}

// Reads for results outside the window may stray, and are kept inside the binding.
uint unit_inside(uint address) {
    return min(address, p.source_bytes - 1u) / uint(UNIT_BYTES);
}

// Takes a source row and column.
SourceBits fetch(int plane, int y, int x, int channel) {
    uint address = row_address(p.source, y, plane) + uint((x * CHANNELS + channel) * LOADED_BYTES);
    bool is_constant = HAS_CONSTANT != 0 && min(x, y) == NOWHERE;
#if LOADED_BYTES == 16
    return mix(source[unit_inside(address)], p.fill, bvec4(is_constant));
#else
    uint word = WORD_OF(source[unit_inside(address)], address % uint(UNIT_BYTES) / 4u);
    return lane_of(LOADED, mix(word, p.fill.x, is_constant), int(address & 3u) / LOADED_BYTES);
#endif
}
