// An invocation owns one word of the output, and reads each tap straight from the source.

#define ROWS 1
#define VALUES 1

OUTPUT(1) Target { TargetBits target[]; };

const int OWNED_BYTES = max(4, TARGET_BYTES);

TargetBits emitted;

SourceBits stored(int row, int element, int planes_on) {
    int y = source_position(origin.y + row, p.extent.y);
    uint row_start = row_address(p.source, y, origin.z + planes_on);
    return fetch(row_start, is_constant(y), origin.x + element);
}

SourceBits stored(int row, int element) {
    return stored(row, element, 0);
}

void emit(int row, int element, TargetBits bits) {
    emitted = bits;
}

void main() {
    ivec3 place = grid_place(GROUP_INDEX * uint(THREADS) + gl_LocalInvocationID.x);
    origin.yz = p.first.yz + place.yz;
    if (origin.z >= p.end.z) return;
    uint start = row_address(p.target, origin.y, origin.z) + uint(p.first.x) * uint(TARGET_BYTES);
    uint index = start / uint(OWNED_BYTES) + uint(place.x);
    origin.x = p.first.x + int(index * uint(OWNED_BYTES) - start) / TARGET_BYTES;

#if TARGET_BYTES == 16
    compute();
    target[index] = emitted;
#else
    uint word = 0u, mask = 0u;
    for (int shift = 0; shift < 32; shift += BITS_OF(TARGET), origin.x++) {
        if (origin.x < p.first.x || origin.x >= p.end.x || !is_in_channel_window(origin.x)) continue;
        compute();
        word |= emitted << shift;
        mask |= mask_of(TARGET) << shift;
    }
    STORE_WORD(target[index], word, mask)
#endif
}
