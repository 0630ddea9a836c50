// From a flat index over several axes to an offset in each of two operands.
// Declare a buffer of `uvec4 table[]` before including this.
#ifndef AXES_GLSL
#define AXES_GLSL

// The table holds the host's `axes_table` of `rank` axes, from entry `first` on. A caller that
// knows the innermost strides spares the first load.
uvec2 locate(int first, int rank, uint index, uvec2 innermost) {
    uvec2 offsets = index * innermost;
    UNROLL for (int axis = 1; axis < rank; ++axis) {
        uvec4 entry = table[first + axis];
        offsets += divide(index, entry.xy) * entry.zw;
    }
    return offsets;
}

uvec2 locate(int first, int rank, uint index) {
    return locate(first, rank, index, table[first].zw);
}

#endif
