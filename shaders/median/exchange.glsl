// Declares `low` and `high` as two keys in order. A network has this for about half of its steps.
// Comparisons keep only one of a core's units busy, so pairs of bytes may use sums instead. Those
// are exact, since such keys are float16s that lie evenly within [0.5, 1).
#if BY_SUMS && PAIRED && defined(FLOAT16_ARITHMETIC)
f16vec2 excess;
#define EXCHANGE(low, high, a, b) \
    excess = clamp(unpackFloat2x16(a) - unpackFloat2x16(b), float16_t(0), float16_t(1)); \
    Value low = packFloat2x16(unpackFloat2x16(a) - excess); \
    Value high = packFloat2x16(unpackFloat2x16(b) + excess);
#else
#define EXCHANGE(low, high, a, b) Value low = lesser(a, b), high = greater(a, b);
#endif
