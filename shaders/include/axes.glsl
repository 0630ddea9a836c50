// From a flat index over several axes to an offset in each of two operands.
// Declare `table`, a buffer of `uvec4 data[]`, before including this.
#ifndef AXES_GLSL
#define AXES_GLSL

// The table holds the host's `axes_table` of `rank` axes, from entry `first` on.
uvec2 locate(int first, int rank, uint index) {
    uvec2 offsets = index * table.data[first].zw;
    UNROLL for (int axis = 1; axis < rank; ++axis) {
        uvec4 entry = table.data[first + axis];
        offsets += divide(index, entry.xy) * entry.zw;
    }
    return offsets;
}

#endif
