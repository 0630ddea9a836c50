// Counts digits in shared memory. A barrier must come between any two of these steps.
#include "digits.glsl"

// Neighbouring invocations add to different copies, since their digits are often the same.
shared uint tallies[DIGITS * uint(COPIES)];

void clear_tallies() {
    for (uint i = LOCAL; i < DIGITS * uint(COPIES); i += uint(GROUP_SIZE)) tallies[i] = 0u;
}

void tally(uvec2 key, uint bit) {
    atomicAdd(tallies[bits_from(key, bit) % DIGITS * uint(COPIES) + LOCAL % uint(COPIES)], 1u);
}

uint count_of(uint digit) {
    uint count = 0u;
    if (digit < DIGITS) {
        UNROLL for (int i = 0; i < COPIES; i++) count += tallies[digit * uint(COPIES) + uint(i)];
    }
    return count;
}
