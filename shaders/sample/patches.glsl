// A workgroup makes a PATCH of the result from quads, and each invocation a run at a time.
#include "quads.glsl"

#define RUN_BYTES (RUN * LANES)
#include "runs.glsl"

const int RUNS_ACROSS = PATCH.x / RUN, RUNS_DOWN = GROUP_SIZE / RUNS_ACROSS;

#if RELAY
shared uint last_words[GROUP_SIZE];
#endif

// All invocations come here together, even those whose run is past the result's edges.
void store(Tile tile, uvec4 words) {
    int pixels = int(p.output_size.x) - tile.corner.x;
    Run run = Run(words, first_bytes(min(pixels, RUN) * LANES));
    uint byte = p.dest_origin + start_of(DEST, tile.plane);
    byte += uint(tile.corner.y * DEST.row + tile.corner.x * LANES);
    bool is_stored = tile.corner.y < int(p.output_size.y) && pixels > 0;
#if RELAY
    uint local = gl_LocalInvocationIndex, column = uint(tile.corner.x) % uint(PATCH.x);
    bool has_left = column > 0u, has_right = pixels > RUN && column < uint(PATCH.x - RUN);
    last_words[local] = words[WORDS - 1];
    SHARED_BARRIER();
    uint before = last_words[local - (has_left ? uint(STACK) : 0u)];
    SHARED_BARRIER();
    if (is_stored && has_left && has_right) store_inner_run(run, byte, before);
    else if (is_stored) store_run(run, byte, before, has_left, has_right);
#elif RAGGED
    if (is_stored && pixels >= RUN) store_inner_run(run, byte, 0u);
    else if (is_stored) store_run(run, byte);
#else
    if (is_stored) store_run(Run(words, uvec4(~0u)), byte);
#endif
}

// The same run of some planes, which share its quads.
void make_in_place(ivec2 corner, uint first, uint end) {
    Quad quads[RUN];
    // A map has no positions past the result's edges.
    find_quads(min(corner, ivec2(p.output_size - 1u) & ivec2(-RUN, -1)), quads);
    for (uint plane = first; plane < end; plane++) {
        Tile tile = tile_at(plane, corner, 0, 0u);
        uvec4 pairs[RUN], words = uvec4(0);
        FOR_UNROLLED(x, RUN) pairs[x] = load_pairs(plane_of(tile), quads[x].first);
        FOR_UNROLLED(x, RUN) set_pixel(words, x, tile, quads[x], pairs[x]);
        store(tile, words);
    }
}

#ifdef FOOTPRINT
#include "footprint.glsl"

// `offset` is that of the invocation's first run in the patch.
void make_staged(Tile tile, uvec2 offset, Footprint footprint) {
    Place across = place_step(0), down = place_step(1);
    Place place = stage_footprint(plane_of(tile), footprint) + offset.x * across + offset.y * down;
    // A store branches, so the reads of several runs overlap only if all come before their stores.
    FOR_ROLLED(turn, PATCH.y / RUNS_DOWN / RUNS_AT_ONCE) {
        uvec4 runs[RUNS_AT_ONCE];
        FOR_UNROLLED(i, RUNS_AT_ONCE) {
            uvec4 words = uvec4(0);
            FOR_UNROLLED(x, RUN) set_staged_pixel(words, x, tile, place + uint(x) * across);
            runs[i] = words;
            place += uint(RUNS_DOWN) * down;
        }
        FOR_UNROLLED(i, RUNS_AT_ONCE) {
            store(tile, runs[i]);
            tile.corner.y += RUNS_DOWN;
        }
    }
}

void make_constant(Tile tile) {
    const Quad OUTSIDE = Quad(ivec2(0), uvec2(0), uvec2(0), ONE * ONE);
    uvec4 words = uvec4(0);
    FOR_UNROLLED(x, RUN) set_pixel(words, x, tile, OUTSIDE, uvec4(0));
    FOR_ROLLED(turn, PATCH.y / RUNS_DOWN) {
        store(tile, words);
        tile.corner.y += RUNS_DOWN;
    }
}
#endif

void main() {
    uint band = divide(GROUP_INDEX, p.by_across), batch = divide(band, p.by_down);
    uvec2 patches = (p.output_size - 1u) / uvec2(PATCH) + 1u;
    uvec2 place = uvec2(GROUP_INDEX, band) - uvec2(band, batch) * patches;
#ifdef FOOTPRINT
    // Patches that meet the border are slow, and the middle rows have fewest. So those come last.
    place.y = place.y % 2u == 0u ? place.y / 2u : patches.y - 1u - place.y / 2u;
#endif
    ivec2 start = ivec2(place) * PATCH;
    // STACK neighbouring invocations take neighbouring rows.
    uint local = gl_LocalInvocationIndex, column = local / uint(STACK) % uint(RUNS_ACROSS);
    uint row = local / uint(STACK * RUNS_ACROSS) * uint(STACK) + local % uint(STACK);
    uvec2 offset = uvec2(column * uint(RUN), row);
    uint first = p.first + batch * p.planes_a_group;
    Tile tile = tile_at(first, start + ivec2(offset), 0, 0u);
#ifdef FOOTPRINT
    Footprint footprint = footprint_of(start);
    if (footprint.fits) {
        make_staged(tile, offset, footprint);
    } else if (BORDER == CONSTANT && footprint.is_outside) {
        make_constant(tile);
    } else {
        FOR_ROLLED(turn, PATCH.y / RUNS_DOWN) {
            make_in_place(tile.corner + ivec2(0, turn * RUNS_DOWN), first, first + 1u);
        }
    }
#else
    make_in_place(tile.corner, first, min(first + p.planes_a_group, p.first + p.count));
#endif
}
