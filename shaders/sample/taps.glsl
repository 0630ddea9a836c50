// Sums a cell's taps straight from the source. Its lanes come in one load, unless SCATTERED.
#include "bytes.glsl"

#if SCATTERED
#define LOADED_BYTES BYTES_OF(SOURCE_DTYPE)
#else
#define LOADED_BYTES (LANES * BYTES_OF(SOURCE_DTYPE))
#endif

#if LOADED_BYTES == 16
INPUT(0) Source { uvec4 source[]; };
#elif LOADED_BYTES == 8
INPUT(0) Source { uvec2 source[]; };
#else
INPUT(0) Source { uint source[]; };
#endif

#if STRETCH
// Rows start anywhere in a word, but a tile's taps in one are at constant distances from the first.
// So their whole stretch is aligned once, and the driver picks them from it with constant shifts.
uint word_at(uint start, uint i) {
    // The words of the taps themselves are inside the binding, unless the last run is too long.
    int bytes = ((RUN - 1) * STRIDE.x + TAPS.x - 1) * SOURCE_PIXEL + LOADED_BYTES;
    uint index = start / 4u + i;
    bool is_inside = RAGGED == 0 && 4 * int(i) < bytes;
    return source[is_inside ? index : min(index, uint(source.length()) - 1u)];
}

uint word_of_stretch(uint start, uint i) {
    return spliced(word_at(start, i), word_at(start, i + 1u), start % 4u * 8u);
}

uvec4 load(Tile tile, ivec2 tap, int first_lane) {
    ivec2 first = ivec2(window_of(tile.corner, ivec2(0)).first.x, tap.y);
    uint start = row_of(tile, first, 1u) + column_of(tile, first);
    uint ahead = uint((tap.x - first.x) * SOURCE.pixel), shift = ahead % 4u * 8u;
    uint low = word_of_stretch(start, ahead / 4u), high = word_of_stretch(start, ahead / 4u + 1u);
    return uvec4(spliced(low, high, shift), high >> shift, 0, 0);
}
#else
// The bits after the loaded ones are arbitrary.
uvec4 load(Tile tile, ivec2 tap, int first_lane) {
    const uint UNIT = uint(LOADED_BYTES % 8 == 0 ? LOADED_BYTES : 4);
    // Where the pitch is whole units, the taps of a column lie alike in theirs, even in a crop.
    uint row = WORD_ROWS == 1 ? row_of(tile, tap, UNIT) : 0u;
    uint byte = column_of(tile, tap) + uint(first_lane * SOURCE.channel);
    if (WORD_ROWS == 0) byte += row_of(tile, tap, 1u);
    if (SHIFTED_ROWS == 1) byte += plane_of(tile) % 4u;
    uint first = row + byte / UNIT, shift = byte % 4u * 8u;
#if LOADED_BYTES == 16
    return source[first];
#elif LOADED_BYTES == 8
    return uvec4(source[first], 0, 0);
#else
    if (LOADED_BYTES == 12) return uvec4(source[first], source[first + 1u], source[first + 2u], 0);
    if (SPLICED == 0) return uvec4(source[first] >> shift);
    uint last = source[row + (byte + uint(LOADED_BYTES - 1)) / 4u];
    return uvec4(spliced(source[first], last, shift), last >> shift, 0, 0);
#endif
}
#endif

// The bits of each lane of a tap.
void read_tap(Tile tile, ivec2 tap, out uint lanes[LANES]) {
    uvec4 words;
    UNROLL for (int stored = 0; stored < LANES; stored++) {
        int lane = stored_lane(SOURCE, stored), first = stored * SCATTERED;
#ifdef SOURCE_HAS_ONE_CHANNEL
        // All lanes are made from one element, such as a luma.
        if (stored == 0) words = load(tile, tap, 0);
#else
        if (stored == first) words = load(tile, tap, first);
#endif
#if FUSED_LOAD || SCATTERED
        uint bits = lane_of(SOURCE_DTYPE, words, stored - first);
#ifdef LOADS_AT_TAPS
        tap_place = uvec3(source_of(tap), tile.source_plane / uint(PLANAR_CHANNELS));
#endif
#if FUSED_LOAD
        bits = fused_load(bits, channel_of(tile, lane));
#endif
        lanes[lane] = mix(bits, lane_of(DTYPE, tile.constant, stored), is_constant(tap));
#else
        uvec4 cell = mix(words, tile.constant, bvec4(is_constant(tap)));
        // On NVIDIA an extraction is quicker for an interpolation, and a mask for a plain mean.
        bool extracts = BYTES_OF(DTYPE) == 1 && INTERPOLATES == 1;
        if (extracts) lanes[lane] = byte_of(cell[stored / 4], stored % 4);
        else lanes[lane] = lane_of(DTYPE, cell, stored);
#endif
    }
}

void sum_taps(Tile tile, Window window, out Sum sums[LANES]) {
    UNROLL for (int lane = 0; lane < LANES; lane++) sums[lane] = EMPTY;
    UNROLL for (int y = 0; y < TAPS.y; y++) {
        Sum row[LANES];
        UNROLL for (int lane = 0; lane < LANES; lane++) row[lane] = EMPTY;
        UNROLL for (int x = 0; x < TAPS.x; x++) {
            uint lanes[LANES];
            read_tap(tile, window.first + ivec2(x, y), lanes);
            uint weight = weights_of(window, ivec2(x, y)).x;
            UNROLL for (int lane = 0; lane < LANES; lane++) {
                row[lane] = add_at(x, row[lane], term_of(lanes[lane]), weight);
            }
        }
        uint weight = weights_of(window, ivec2(0, y)).y;
        UNROLL for (int lane = 0; lane < LANES; lane++) {
            sums[lane] = add_row(y, sums[lane], row[lane], weight);
        }
    }
    if (KEEPS_HUGE_VALUES) {
        // The first tap is at hand, so the driver can drop the search for one.
        uint lanes[LANES];
        read_tap(tile, window.first, lanes);
        UNROLL for (int lane = 0; lane < LANES; lane++) sums[lane].y = lanes[lane];
    }
}
