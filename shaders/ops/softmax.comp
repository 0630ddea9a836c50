#version 310 es
// A team holds its line in registers, CELLS cells a member, so each element is read only once.
// A segmented line is read twice: to MEASURE its largest element and its sum, and then to write.
#define DEST_BYTES BYTES_OF(DTYPE)
#include "../reduce/lines.glsl"

// One float for each line that a cell has a part in.
#if ALONG
#define PerLine float
#else
#define PerLine vec4
#endif

struct Measures {
    PerLine largest;
    // Of exp(element - largest).
    PerLine sum;
};

INPUT(0) Source { Stored source[]; };
#if MEASURE
OUTPUT(1) State { Measures state[]; };
#else
OUTPUT(1) Dest { Stored dest[]; };
#if SEGMENTED
INPUT(2) State { Measures state[]; };
#endif
#endif

#include "../reduce/held.glsl"

// Starting the search from a finite number keeps infinity from being subtracted from itself.
const float LOWEST = -3.4028234664e38;
#define NOTHING uintBitsToFloat(SIGN_BIT | INFINITY_BITS)

// exp of what is at most zero or else NaN, which some drivers' exp would turn into a number.
vec4 decayed(vec4 difference) {
    return mix(difference, exp(difference), lessThanEqual(difference, vec4(0)));
}

void main() {
    Line line = own_line();
    vec4 values[CELLS];
    UNROLL for (int i = 0; i < CELLS; i++) values[i] = load(line, i, NOTHING);

#if SEGMENTED && !MEASURE
    Measures found = state[line.team];
    UNROLL for (int i = 0; i < CELLS; i++) values[i] = decayed(values[i] - found.largest);
#else
    Measures found;
    vec4 largest = vec4(LOWEST), sum = vec4(0);
    UNROLL for (int i = 0; i < CELLS; i++) largest = max(largest, values[i]);
    found.largest = over_team(line, largest, true);
    UNROLL for (int i = 0; i < CELLS; i++) {
        values[i] = decayed(values[i] - found.largest);
        sum += values[i];
    }
    found.sum = over_team(line, sum, false);
#endif

    if (line.is_spare) return;
#if MEASURE
    if (line.member != 0u) return;
    if (p.is_first_segment == 0u) {
        Measures earlier = state[line.team];
        PerLine both = max(earlier.largest, found.largest);
        found.sum *= exp(found.largest - both);
        found = Measures(both, found.sum + earlier.sum * exp(earlier.largest - both));
    }
    state[line.team] = found;
#else
    PerLine reciprocal = 1.0 / found.sum;
    UNROLL for (int i = 0; i < CELLS; i++) store(line, i, values[i] * reciprocal);
#endif
}
