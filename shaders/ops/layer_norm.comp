#version 310 es
// Layer normalisation of lines that a team can hold, so that each element is read only once.
#define DEST_BYTES BYTES_OF(DTYPE)
#include "../reduce/lines.glsl"

#define PerLine float

INPUT(0) Source { Stored source[]; };
OUTPUT(1) Dest { Stored dest[]; };

#include "../reduce/held.glsl"
#include "sealed.glsl"
// Defines `scaled`, from the bits of a distance from the mean and of a variance to a float32's.
#include "fused"

void main() {
    Line line = own_line();
    // Measured from the first element, a mean far above the spread costs no accuracy.
    vec4 first = reals_of(lanes_of(source[index_of(p.source_start, line, 0u)], line, 0u));
    float pivot = uintBitsToFloat(word_of(floatBitsToUint(first), int(line.skew)));

    vec4 values[CELLS], sum = vec4(0), squares = vec4(0);
    UNROLL for (int i = 0; i < CELLS; i++) values[i] = sealed(load(line, i, pivot) - pivot);
    UNROLL for (int i = 0; i < CELLS; i++) sum += values[i];
    float share = 1.0 / float(p.line_length), mean = over_team(line, sum, false) * share;
    UNROLL for (int i = 0; i < CELLS; i++) {
        values[i] = mix(vec4(0), values[i] - mean, lanes_at(line, i));
        squares += values[i] * values[i];
    }
    uint variance = floatBitsToUint(over_team(line, squares, false) * share);

    if (line.is_spare) return;
    UNROLL for (int i = 0; i < CELLS; i++) {
        uvec4 bits = floatBitsToUint(values[i]);
        uvec4 positions = min(4u * cell_at(line, i) - line.skew + LANES, p.line_length - 1u);
        UNROLL for (int k = 0; k < 4; k++) bits[k] = scaled(bits[k], variance, positions[k]);
        store(line, i, uintBitsToFloat(bits));
    }
}
