#version 310 es
// Gives each pixel the label of its run's root. An invocation looks up those of a span's runs, and
// the workgroup then shares out its spans' pixels, so that neighbours store side by side.
#define LINKS 0
#define PAGES 1
#include "pages.glsl"

OUTPUT(1) Labels { uint labels[]; };

// For each span: its runs' labels and then its bits. An odd pitch spreads them over the banks.
const uint BITS = 16u, PITCH = 17u;
shared uint spans[PITCH * GROUP];
// Where its pixels start among the workgroup's, and in the low byte, their number.
shared uint places[GROUP];

void main() {
    uint lane = gl_LocalInvocationID.x, span = p.page.x + INVOCATION, bits = 0u;
    uint first = pixels_of(place_of(span - lane), 0).x;
    uvec2 pixels = uvec2(first, 0u);
    if (has_span(p.page, span)) {
        bits = page[BITS_AT(p.page, span)];
        pixels = pixels_of(place_of(span), 0);
    }
    places[lane] = (pixels.x - first) << 8 | pixels.y;
    spans[PITCH * lane + BITS] = bits;
    for (uint run = 0u; run < count_of(starts_of(bits)); run++) {
        spans[PITCH * lane + run] = word_of_node(find(node_of(span, run))) - ROOT;
    }
    SHARED_BARRIER();

    for (uint turn = 0u; turn < 32u; turn++) {
        uint pixel = turn * GROUP + lane, owner = pixel >> 5, x = pixel & 31u, label = 0u;
        bits = spans[PITCH * owner + BITS];
        if ((bits >> x & 1u) != 0u) label = spans[PITCH * owner + run_at(uvec2(bits), 1u << x)];
        if (x < (places[owner] & 255u)) labels[first + (places[owner] >> 8) + x] = label;
    }
}
