#version 310 es
// Keeps the pixels where the gradient peaks along its own direction, by OpenCV's integer rules.
// They become 255 above the high threshold and 1 above the low one, unless the image is too thin
// for any two to touch.
//
// Floats are quicker, and exact here: all are whole numbers below 2^24, times a power of two.
#include "../stencil/schedule.glsl"

// tan(22.5 degrees), as OpenCV rounds it. tan(67.5 degrees) is 2 more.
const float SHALLOW = 13573.0 / 32768.0;

// A window slides from left to right, once for each channel. Its columns have the block's rows, and
// one more above and below. Each array is for three columns, of which the newest is last.
const int LEVELS = ROWS + 2;
// The first half of the Sobel filters: a weighted sum down the column, and its slope.
vec2 halves[3 * LEVELS];
// These lag a pixel behind.
vec2 gradients[3 * LEVELS];
float magnitudes[3 * LEVELS];

void slide_to(int element) {
    FOR_UNROLLED(i, 2 * LEVELS) {
        halves[i] = halves[i + LEVELS];
        gradients[i] = gradients[i + LEVELS];
        magnitudes[i] = magnitudes[i + LEVELS];
    }
    float x[LEVELS + 2];
    FOR_UNROLLED(i, LEVELS + 2) x[i] = float(stored(i - 2, element));
    FOR_UNROLLED(i, LEVELS) {
        vec2 left = halves[i], right = vec2(x[i] + x[i + 2] + 2.0 * x[i + 1], x[i + 2] - x[i]);
        vec2 slopes = vec2(right.x - left.x, left.y + right.y + 2.0 * halves[LEVELS + i].y);
        float magnitude = L2 != 0 ? dot(slopes, slopes) : abs(slopes.x) + abs(slopes.y);
        // It is zero outside the image.
        uvec2 place = uvec2(origin.xy + ivec2(element - CHANNELS, i - 1));
        vec2 inside = vec2(lessThan(place, uvec2(p.extent.x * CHANNELS, p.extent.y)));
        halves[2 * LEVELS + i] = right;
        gradients[2 * LEVELS + i] = slopes;
        magnitudes[2 * LEVELS + i] = magnitude * inside.x * inside.y;
    }
}

// For a pixel of the middle column. Along a row or a column, it may equal the later neighbour.
uint kind_of(int row, float low, float high) {
#define M(dy, dx) magnitudes[(dx + 1) * LEVELS + row + dy + 1]
    vec2 slopes = gradients[LEVELS + row + 1], size = abs(slopes);
    float rival = mix(max(M(-1, -1), M(1, 1)), max(M(-1, 1), M(1, -1)), slopes.x * slopes.y < 0.0);
    rival = mix(rival, max(M(-1, 0), M(1, 0) - 1.0), size.y - 2.0 * size.x > SHALLOW * size.x);
    rival = mix(rival, max(M(0, -1), M(0, 1) - 1.0), size.y < SHALLOW * size.x);
    return mix(0u, mix(1u, 255u, M(0, 0) > high), M(0, 0) > max(rival, low));
}

void compute() {
    vec2 bounds = vec2(param_word(0), param_word(1));
    float high = max(bounds.x, bounds.y);
    float low = min(p.extent.x, p.extent.y) > 1 ? min(bounds.x, bounds.y) : high;
    FOR_UNROLLED(i, 3 * LEVELS) {
        halves[i] = gradients[i] = vec2(0.0);
        magnitudes[i] = 0.0;
    }
    // It takes four steps to fill the window. The array makes Mesa unroll: see FOR_EACH_VALUE.
    const int STEPS = 4 + (VALUES + CHANNELS - 1) / CHANNELS, TURNS = STEPS * min(CHANNELS, VALUES);
    int elements[TURNS];
    FOR_UNROLLED(i, TURNS) elements[i] = (i % STEPS - 4) * CHANNELS + i / STEPS;
    FOR_UNROLLED(i, TURNS) {
        int element = elements[i];
        if (element < VALUES) {
            slide_to(element + 2 * CHANNELS);
            // NVIDIA's GLES compiler refuses a negative index even where it is never reached.
            FOR_UNROLLED(row, ROWS) {
                if (element >= 0) emit(row, max(element, 0), kind_of(row, low, high));
            }
        }
    }
}
