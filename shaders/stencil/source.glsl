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

// The source of a position in a constant border. It is below every other.
const int NOWHERE = -0x40000000;

uint row_address(uvec3 view, int row, int plane) {
    return uint(row) * view.x + uint(plane) * view.y + view.z;
}

int source_position(int position, int count, int first_entry, int before, int after) {
    int nearest = clamp(position, 0, count - 1), past = clamp(position - nearest, -before, after);
    if (REPLICATES != 0) return nearest;
    if (HAS_CONSTANT != 0) return mix(NOWHERE, position, position == nearest);
    return mix(int(table[first_entry + before + past]), position, past == 0);
}

#ifdef SLICES_BEFORE
int source_plane;
#define SOURCE_PLANE source_plane

// From now on, read so many slices from the invocation's own.
void choose_slice(int slices_on) {
    int own = origin.z % p.depth;
    int z = source_position(own + slices_on, p.depth, HEIGHT + WIDTH, SLICES_BEFORE, SLICES_AFTER);
    source_plane = mix(origin.z - own + z, NOWHERE, z == NOWHERE);
}

int source_row(int y) {
    int row = source_position(y, p.extent.y, 0, TOP, BOTTOM);
    return HAS_CONSTANT != 0 ? mix(row, NOWHERE, source_plane == NOWHERE) : row;
}
#else
#define SOURCE_PLANE origin.z

int source_row(int y) {
    return source_position(y, p.extent.y, 0, TOP, BOTTOM);
}
#endif

int source_column(int x) {
    return source_position(x, p.extent.x, HEIGHT, LEFT, RIGHT);
}

// Reads for results outside the window may stray, and are kept inside the binding.
uint unit_inside(uint address) {
    return min(address, p.source_bytes - 1u) / uint(UNIT_BYTES);
}

// Takes a source row and column. From NOWHERE it gives any bits.
SourceBits fetch(int plane, int y, int x, int channel) {
    uint address = row_address(p.source, y, plane) + uint((x * CHANNELS + channel) * LOADED_BYTES);
#if LOADED_BYTES == 16
    return source[unit_inside(address)];
#else
    uint word = WORD_OF(source[unit_inside(address)], address % uint(UNIT_BYTES) / 4u);
    return lane_of(LOADED, word, int(address & 3u) / LOADED_BYTES);
#endif
}
