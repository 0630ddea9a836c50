// How an axis continues past its ends, however far. The numbers are the host's `Border.number`.
#ifndef BORDERS_GLSL
#define BORDERS_GLSL

const int REPLICATE = 0;
const int CONSTANT = 1;
const int REFLECT = 2;
const int REFLECT101 = 3;
const int WRAP = 4;
const int UNDEFINED = 5;

// The remainder that is never negative: % is undefined for negative operands.
int floor_mod(int value, int period) {
    return value >= 0 ? value % period : period - 1 - (-1 - value) % period;
}

// Where position `i` of an axis of `count` elements is read from; -1 stands for the constant.
// An undefined border replicates, so that a read whose result is dropped stays in bounds.
int border_source(int i, int count, int border) {
    if (uint(i) < uint(count)) return i;
    if (border == CONSTANT) return -1;
    if (border == WRAP) return floor_mod(i, count);
    if (border == REPLICATE || border == UNDEFINED) return clamp(i, 0, count - 1);
    int repeated = border == REFLECT ? 1 : 0;
    int period = max(1, 2 * (count - 1 + repeated));
    int phase = floor_mod(i, period);
    return phase < count ? phase : period - phase - repeated;
}

#endif
