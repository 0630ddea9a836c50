#version 310 es
// Looks each byte up in the params, which hold a table for each plane, channel and tile of a band.
// With BLENDS, it mixes the entries of the four nearest tiles as OpenCV does.
#include "../stencil/schedule.glsl"
#include "expr.glsl"

const int TABLE_WORDS = 64;

// The formula has four words for each.
const int PLANE_AXIS = 0, CHANNEL_AXIS = 1, ROW_AXIS = 2, COLUMN_AXIS = 3;

// The words to the table of a place along an axis, or to the nearest table that the band has.
int words_to(int axis, int place) {
    int first = int(formula_word(4 * axis)), last = int(formula_word(4 * axis + 1));
    return (clamp(place, first, last) - first) * int(formula_word(4 * axis + 2)) * TABLE_WORDS;
}

uint entry(int start, uint value) {
    return lane_of(UINT8, param_word(start + int(value >> 2)), int(value & 3u));
}

// The tiles on either side of a pixel, along an axis.
struct Neighbours {
    ivec2 starts;
    vec2 weights;
};

Neighbours neighbours(int axis, int pixel) {
    float tiles_a_pixel = uintBitsToFloat(formula_word(4 * axis + 3));
    float position = sealed(sealed(float(pixel) * tiles_a_pixel) - 0.5);
    float before = sealed(floor(position)), fraction = sealed(position - before);
    ivec2 starts = ivec2(words_to(axis, int(before)), words_to(axis, int(before) + 1));
    return Neighbours(starts, vec2(sealed(1.0 - fraction), fraction));
}

float blend(Neighbours tiles, float first, float second) {
    return sealed(first * tiles.weights.x) + sealed(second * tiles.weights.y);
}

float blend_across(Neighbours columns, int start, uint value) {
    ivec2 starts = start + columns.starts;
    return blend(columns, float(entry(starts.x, value)), float(entry(starts.y, value)));
}

void compute() {
    FOR_EACH_VALUE(i) {
        int start = words_to(PLANE_AXIS, origin.z) + words_to(CHANNEL_AXIS, channel_of(i));
#if BLENDS
        Neighbours columns = neighbours(COLUMN_AXIS, max(origin.x + i, 0) / CHANNELS);
        FOR_UNROLLED(row, ROWS) {
            Neighbours rows = neighbours(ROW_AXIS, origin.y + row);
            uint value = stored(row, i);
            float above = blend_across(columns, start + rows.starts.x, value);
            float below = blend_across(columns, start + rows.starts.y, value);
            emit(row, i, from_float(UINT8, sealed(blend(rows, above, below))));
        }
#else
        FOR_UNROLLED(row, ROWS) emit(row, i, entry(start, stored(row, i)));
#endif
    }
}
