#version 310 es
// Keeps the 3x3 local maxima. Of equal neighbours, the last in reading order wins.
#include "schedule.glsl"
#include "at.glsl"

Value formula() {
    Value x = at(0, 0);
    bool holds_before = x >= at(-1, -1) && x >= at(-1, 0) && x >= at(-1, 1) && x >= at(0, -1);
    bool beats_after = x > at(0, 1) && x > at(1, -1) && x > at(1, 0) && x > at(1, 1);
    return holds_before && beats_after ? x : Value(0);
}
