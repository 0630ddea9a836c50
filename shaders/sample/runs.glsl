// Stores runs of RUN_BYTES. Those that do not fill aligned words or vectors are RAGGED, and may
// start within a word. Merging that word takes atomics, which are slow. So with a RELAY, an
// invocation hands the end of each run to the one on its right, which stores the word whole.
#include "bytes.glsl"

#if RUN_BYTES == 16 && !RAGGED
#define Unit uvec4
#elif RUN_BYTES == 8 && !RAGGED
#define Unit uvec2
#else
#define Unit uint
#define STORES_WORDS
#endif

OUTPUT(1) Result { Unit result[]; };

struct Run {
    uvec4 words;
    // The bits to write, less those of an undefined border or past the end of the row.
    uvec4 mask;
};

#ifndef STORES_WORDS
void store_run(Run run, uint byte) {
    uint index = byte / uint(RUN_BYTES);
    Unit words = Unit(run.words);
    if (BORDER == UNDEFINED) words ^= (words ^ result[index]) & ~Unit(run.mask);
    result[index] = words;
}
#else
const int WORDS = (RUN_BYTES + 3) / 4;

// Word `i` of what `words` become when they start `shift` bits into the word after `before`.
uint word_after(uint shift, uint before, uvec4 words, int i) {
    uint carried = (i > 0 ? words[max(i - 1, 0)] : before) >> 1 >> (31u - shift);
    return (i < WORDS ? words[min(i, 3)] << shift : 0u) | carried;
}

// A run whose neighbours on both sides are in the relay. `before` is the left one's last word.
void store_inner_run(Run run, uint byte, uint before) {
    uint shift = SHIFTED == 1 ? byte % 4u * 8u : 0u;
    UNROLL for (int i = 0; i < WORDS; i++) {
        result[byte / 4u + uint(i)] = word_after(shift, before, run.words, i);
    }
}

void store_run(Run run, uint byte, uint before, bool has_left, bool has_right) {
    uint shift = SHIFTED == 1 ? byte % 4u * 8u : 0u;
    UNROLL for (int i = 0; i < (RUN_BYTES + 6 * SHIFTED) / 4; i++) {
        if (i == WORDS && has_right) return;
        uint mask = word_after(shift, has_left ? ~0u : 0u, run.mask, i);
        STORE_WORD(result[byte / 4u + uint(i)], word_after(shift, before, run.words, i), mask)
    }
}

void store_run(Run run, uint byte) {
    store_run(run, byte, 0u, false, false);
}
#endif
