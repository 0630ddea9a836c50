#version 310 es
// Reads the source at the positions in a map, which are float32 and may hold anything.
#include "../sample/window.glsl"
#include "../sample/interpolate.glsl"
#include "floats.glsl"

PARAMETERS { SAMPLING_PARAMETERS; ITEM_PARAMETERS; } p;

// An x and a y for each pixel. The last run of a row may reach past the map's end.
#if EVEN_WIDTH && RUN % 2 == 0
INPUT(2) Map { vec4 map_pairs[]; };

vec2 position_of(ivec2 corner, ivec2 offset) {
    uint start = uint(corner.y + offset.y) * (p.output_size.x / 2u) + uint(corner.x) / 2u;
    uint index = start + uint(offset.x / 2) - p.skipped_vectors;
    vec4 pair = map_pairs[RAGGED == 1 ? min(index, uint(map_pairs.length()) - 1u) : index];
    return offset.x % 2 == 0 ? pair.xy : pair.zw;
}
#else
INPUT(2) Map { vec2 positions[]; };

vec2 position_of(ivec2 corner, ivec2 offset) {
    uvec2 pixel = uvec2(corner + offset);
    uint index = pixel.y * p.output_size.x + pixel.x - 2u * p.skipped_vectors;
    return positions[RAGGED == 1 ? min(index, uint(positions.length()) - 1u) : index];
}
#endif

Window window_of(ivec2 corner, ivec2 offset) {
    const float FAR = float(FAR_PIXELS);
    vec2 given = position_of(corner, offset);
    bvec2 is_lost = bvec2(is_nan(given.x), is_nan(given.y));
    vec2 position = mix(clamp(given, -FAR, FAR), vec2(-FAR), is_lost);
    if (ONE == 1u) return window_at(ivec2(roundEven(position)), uvec2(0));
    vec2 whole = floor(position), fraction = position - whole;
    uvec2 steps = uvec2(steps_in(fraction.x), steps_in(fraction.y));
    return window_at(ivec2(whole) + ivec2(steps / ONE), steps % ONE);
}

#include "../sample/schedule.glsl"
