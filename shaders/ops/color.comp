#version 310 es
// A colour conversion. The host defines CONVERTED, which calls color.glsl on what these read.

#include "../pixels/schedule.glsl"
#include "color.glsl"

int component(Source source, int c) {
    return int(stored(source, 0, 0, min(c, source.channels - 1)));
}

ivec4 pixel_of(Source s) {
    return ivec4(component(s, 0), component(s, 1), component(s, 2), component(s, 3));
}

ivec4 pixel_of(Source luma, Source chroma) {
    return ivec4(component(luma, 0), component(chroma, 0), component(chroma, 1), 0);
}

#if STAYS_INSIDE
int opposite_cells(Source mosaic, int dy, int dx) {
    return int(stored(mosaic, dy, dx, 0) + stored(mosaic, -dy, -dx, 0));
}

// Four times the mean of the nearest cells of each colour. `red` is the first red cell.
ivec4 bayer_sums(Source mosaic, ivec2 red) {
    int own = 4 * component(mosaic, 0);
    int across = opposite_cells(mosaic, 0, 1), down = opposite_cells(mosaic, 1, 0);
    int corners = opposite_cells(mosaic, 1, 1) + opposite_cells(mosaic, 1, -1);
    bvec2 meets_red = equal(window_centre(place.xy) & 1, red);
    // As if in a row of red cells. In a row of blue ones, the two change places.
    ivec3 sums = mix(ivec3(2 * across, own, 2 * down), ivec3(own, across + down, corners),
                     bvec3(meets_red.x == meets_red.y));
    return ivec4(mix(sums.bgr, sums, bvec3(meets_red.y)), 0);
}
#endif

ivec4 converted;

uint compute() {
    // A run asks for the channels of each pixel in order.
    if (IN_RUNS == 0 || PACKED == 1 || place.w == 0) converted = CONVERTED;
    return uint(channel_of(converted, CHANNELS == 1 ? 0 : place.w));
}
