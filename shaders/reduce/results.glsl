// Stores the results of one cell, each of DEST_BYTES. Whoever includes this defines their shape,
// RESULT_SHAPE. They are PACKED if they follow one another and fill whole, aligned units.

OUTPUT(0) Dest { DEST_UNIT dest[]; };

const int RESULTS = RESULT_SHAPE.x * RESULT_SHAPE.y * RESULT_SHAPE.z;
const uint DEST_MASK = ~0u >> max(32 - 8 * DEST_BYTES, 0);

// Where a result that is relayed lies in shared memory. Without the gaps, those of neighbouring
// invocations would fall into a few banks.
uint spread(uint index) {
    return index + index / 32u;
}

#if !PACKED
void store_result(uint byte, uvec4 bits) {
    uint index = byte / uint(DEST_UNIT_BYTES);
#if DEST_BYTES < 4
    MERGE_WORD(dest[index], bits.x << 8u * (byte % 4u), DEST_MASK << 8u * (byte % 4u))
#else
    dest[index] = DEST_UNIT(bits);
#endif
}
#endif

// Those within `excess` of the start of the cut axis belong to the cell before.
void store_results(Place place, int excess, State states[RESULTS]) {
#if PACKED
    const int EACH = DEST_UNIT_BYTES / DEST_BYTES;
    UNROLL for (int unit = 0; unit < RESULTS / EACH; ++unit) {
        uvec4 words = uvec4(0u);
        UNROLL for (int i = 0; i < EACH; ++i) {
            uvec4 bits = stored_bits(states[unit * EACH + i]);
            UNROLL for (int word = 0; 4 * word < DEST_BYTES; ++word) {
                words[i * DEST_BYTES / 4 + word] |= bits[word] << 8 * (i * DEST_BYTES % 4);
            }
        }
        dest[place.marks.x / uint(DEST_UNIT_BYTES) + uint(unit)] = DEST_UNIT(words);
    }
#else
    UNROLL for (int i = 0; i < RESULTS; ++i) {
        ivec3 at = coordinates_of(i, RESULT_SHAPE);
        if (at.z >= excess) store_result(within(place, at).marks.x, stored_bits(states[i]));
    }
#endif
}
