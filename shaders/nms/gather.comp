#version 310 es
// Makes a candidate of the box at each position in order of score, if that box is in the page that
// is bound. CLASS_BYTES is 0 if there are no classes.
#define OWN_PARAMETERS uint page_first, page_size;
#include "candidates.glsl"

INPUT(0) Order { uint order[]; };
OUTPUT(1) Candidates { Candidate candidates[]; };
INPUT(2) Boxes { vec4 boxes[]; };
#if CLASS_BYTES
INPUT(3) Classes { uint classes[]; };
#endif

void main() {
    uint own = IMAGE_GROUP * TILE + LOCAL;
    if (own >= p.size) return;
    uint index = order[AT(0, own)], in_page = index - p.page_first;
    if (in_page >= p.page_size) return;
    uvec2 class_bits = uvec2(0u);
#if CLASS_BYTES
    class_bits = CLASS_ELEMENT(classes, AT(3, in_page) * uint(CLASS_BYTES));
#endif
    candidates[AT(1, own)] = Candidate(boxes[AT(2, in_page)], class_bits, index, 0u);
}
