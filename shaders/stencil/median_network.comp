#version 310 es
// The median under a small footprint, by a selection network that the host derives from it.
#include "schedule.glsl"
#include "keys.glsl"

// The medians around an element and the one a pixel to its right, which share most of their work.
// Once the calls are unrolled, they also share their sorted columns with each other.
uvec2 medians(int row, int element) {
    Value cells[HEIGHT * (WIDTH + 1)];
    FOR_UNROLLED(cell, HEIGHT * (WIDTH + 1)) {
        int dy = cell % HEIGHT - TOP, dx = cell / HEIGHT - LEFT;
        // A block's last element has no partner, and nothing was loaded for one.
        cells[cell] = tap(row + dy, min(element + dx * CHANNELS, VALUES - 1 + RIGHT * CHANNELS));
    }
#define CELL(row, column) cells[column * HEIGHT + row]
#include "network"
}

void compute() {
    FOR_UNROLLED(row, ROWS) {
        FOR_UNROLLED(i, VALUES) {
            if (i / CHANNELS % 2 != 0) continue;
            uvec2 keys = medians(row, i);
            emit(row, i, finish(keys.x, i));
            if (i + CHANNELS < VALUES) emit(row, i + CHANNELS, finish(keys.y, i + CHANNELS));
        }
    }
}
