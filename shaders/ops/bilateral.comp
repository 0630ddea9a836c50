#version 310 es
// The mean over a disc, weighted by nearness in place and in colour. The params are the two sigmas.
// A pixel's channels share their weights, so the invocation computes each pixel that its one row
// of elements touches.
#define TO_INTEGERS (!IS_FLOAT(DEST))
#include "../stencil/schedule.glsl"

const int COLOURS = CHANNELS * PLANAR_CHANNELS;

#if IN_BLOCKS
// The elements of its first pixel that may lie before a block.
const int MOST_LEAD = SKEWED != 0 || LANES % CHANNELS != 0 ? CHANNELS - 1 : 0;
const int PIXELS = (MOST_LEAD + LANES + CHANNELS - 1) / CHANNELS;

// The row that is being read, in whole pixels. Registers have no index that varies at run time, so
// each element is chosen from the places where it may lie.
float row_values[(LEFT + PIXELS + RIGHT) * CHANNELS];

void read_row(int row) {
    need_row(row);
    FOR_UNROLLED(i, (LEFT + PIXELS + RIGHT) * CHANNELS) {
        uint bits = 0u;
        FOR_UNROLLED(lead, MOST_LEAD + 1) {
            int element = min(i - LEFT * CHANNELS - lead, LANES + RIGHT_MARGIN - 1);
            bits = mix(bits, stored(row, element), lead == 0 || lead == channel_of(0));
        }
        row_values[i] = to_float(SOURCE, bits);
    }
}

float value_at(int row, int pixel, int colour) {
    return row_values[(LEFT + pixel) * CHANNELS + colour];
}

#define own_colour() channel_of(0)
#else
const int MOST_LEAD = COLOURS - 1, PIXELS = 1;

#define read_row(row)

int own_colour() {
    return channel_of(0) + origin.z % PLANAR_CHANNELS;
}

float value_at(int row, int pixel, int colour) {
    ivec2 shift = (colour - own_colour()) * (PLANAR_CHANNELS > 1 ? ivec2(0, 1) : ivec2(1, 0));
    return to_float(SOURCE, stored(row, pixel * CHANNELS + shift.x, shift.y));
}
#endif

// The factor k for which a Gaussian of this param's sigma is exp2(-(k x)^2).
float sharpness(int param) {
    return 0.8493218 / max(uintBitsToFloat(param_word(param)), 1.2e-38);
}

void compute() {
    float in_colour = sharpness(0), in_space = min(sharpness(1), 16.0);
    float falloff = settled(in_space * in_space);
    // The sums are of differences from the centre, which keeps a flat image exactly as it is.
    float centres[PIXELS * COLOURS], sums[PIXELS * COLOURS], weights[PIXELS];
    read_row(0);
    FOR_UNROLLED(i, PIXELS * COLOURS) {
        centres[i] = value_at(0, i / COLOURS, i % COLOURS);
        sums[i] = 0.0;
    }
    FOR_UNROLLED(pixel, PIXELS) weights[pixel] = 1.0;

    FOR_DOWN(row, HEIGHT) {
        int dy = row - TOP;
        read_row(dy);
        FOR_ACROSS(column, WIDTH) {
            int dx = column - LEFT, squared = dy * dy + dx * dx;
            // The centre is counted already, and the corners lie outside the disc.
            if (uint(squared - 1) >= uint(TOP * TOP)) continue;
            float exponent = add_product(0.0, -float(squared), falloff);
            FOR_UNROLLED(pixel, PIXELS) {
                float steps[COLOURS], apart = 0.0;
                FOR_UNROLLED(c, COLOURS) {
                    steps[c] = value_at(dy, pixel + dx, c) - centres[pixel * COLOURS + c];
                    apart = c == 0 ? abs(steps[c]) : apart + abs(steps[c]);
                }
                apart *= in_colour;
                float weight = exp2(add_product(exponent, -apart, apart));
                weights[pixel] = add_product(weights[pixel], weight, 1.0);
                FOR_UNROLLED(c, COLOURS) {
                    int i = pixel * COLOURS + c;
                    sums[i] = add_product(sums[i], weight, steps[c]);
                }
            }
        }
    }

    FOR_UNROLLED(i, PIXELS * COLOURS) {
        sums[i] = centres[i] + settled(sums[i] / weights[i / COLOURS]);
    }
    FOR_UNROLLED(i, VALUES) {
        float mean = sums[i];
        FOR_UNROLLED(n, MOST_LEAD) mean = own_colour() == n + 1 ? sums[i + n + 1] : mean;
        emit(0, i, from_float(DEST, mean));
    }
}
