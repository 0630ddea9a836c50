// From a flat index over several axes to an offset in each of two operands.
// Declare a buffer of `uvec4 table[]` before including this.
#ifndef AXES_GLSL
#define AXES_GLSL

// The table holds the host's `axes_table` of `rank` axes, from entry `first` on.
uvec2 locate(int first, int rank, uint index) {
    uvec2 offsets = index * table[first].zw;
    UNROLL for (int axis = 1; axis < rank; ++axis) {
        uvec4 entry = table[first + axis];
        offsets += divide(index, entry.xy) * entry.zw;
    }
    return offsets;
}

#endif
