// An invocation owns one word of the output, and reads each tap straight from the source.

#define ROWS 1
#define VALUES 1

OUTPUT(1) Dest { DestBits dest[]; };

const int OWNED_BYTES = max(4, STORED_BYTES);

DestBits emitted;

void need_row(int row) {}

#ifdef SLICES_BEFORE
#define need_slice choose_slice
#endif

SourceBits stored(int row, int element, int planes_on) {
    // Only a formula that mixes channels reads elements that are not whole pixels away.
    int column = (LEFT * CHANNELS + element + MIXES_CHANNELS * channel_of(0)) / CHANNELS;
    int channel = channel_of(0) + element - (column - LEFT) * CHANNELS;
    int x = source_column(int(uint(origin.x) / uint(CHANNELS)) + column - LEFT);
    int y = source_row(origin.y + row);
    SourceBits bits = fetch(SOURCE_PLANE + planes_on, y, x, channel);
    return after_loading(bits, min(x, y) == NOWHERE, element, planes_on);
}

SourceBits stored(int row, int element) {
    return stored(row, element, 0);
}

void emit(int row, int element, DestBits bits) {
    emitted = before_storing(bits, element);
}

void main() {
    ivec3 place = grid_place(GROUP_INDEX * uint(THREADS) + gl_LocalInvocationID.x);
    origin.yz = p.first.yz + place.yz;
    if (origin.z >= p.end.z) return;
    uint start = row_address(p.dest, origin.y, origin.z) + uint(p.first.x) * uint(STORED_BYTES);
    uint index = start / uint(OWNED_BYTES) + uint(place.x);
    origin.x = p.first.x + int(index * uint(OWNED_BYTES) - start) / STORED_BYTES;

#if STORED_BYTES == 16
    compute();
    dest[index] = emitted;
#else
    uint word = 0u, mask = 0u;
    FOR_ROLLED(lane, 4 / STORED_BYTES) {
        if (origin.x >= p.first.x && origin.x < p.end.x && is_in_channel_window(0)) {
            compute();
            word |= emitted << (lane * BITS_OF(STORED));
            mask |= mask_of(STORED) << (lane * BITS_OF(STORED));
        }
        origin.x++;
    }
    STORE_WORD(dest[index], word, mask)
#endif
}
