// The reduction of a window that slides along one axis, where the order of its terms is free.

// Sets each results[i] to the reduction of SIZE items, READ(i), READ(i + STEP) and so on. The
// windows of a group all hold one core, which is reduced once; each adds a running suffix of the
// items before the core and a running prefix of those after it.
#define SLIDE(Item, results, COUNT, SIZE, STEP, READ, FOR_CORE) \
    const int GROUP = clamp(SIZE - 1, 1, (COUNT + STEP - 1) / STEP), CHAINS = min(STEP, COUNT); \
    FOR_UNROLLED(group, CHAINS * ((COUNT + GROUP * STEP - 1) / (GROUP * STEP))) { \
        int first = group % CHAINS + group / CHAINS * GROUP * STEP; \
        if (first >= COUNT) continue; \
        Item running; \
        FOR_CORE(k, SIZE - GROUP + 1) { \
            Item item = READ(first + (GROUP - 1 + k) * STEP); \
            running = k == 0 ? item : combine(running, item); \
        } \
        FOR_UNROLLED(k, GROUP) { \
            int i = first + (GROUP - 1 - k) * STEP; \
            if (k > 0) running = combine(running, READ(i)); \
            if (i < COUNT) results[i] = running; \
        } \
        FOR_UNROLLED(k, GROUP - 1) { \
            int i = first + (k + 1) * STEP; \
            if (i >= COUNT) continue; \
            Item item = READ(i + (SIZE - 1) * STEP); \
            running = k == 0 ? item : combine(running, item); \
            results[i] = combine(results[i], running); \
        } \
    }
