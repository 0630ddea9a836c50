// The pointwise steps that `jit` may fuse into a stencil. Memory holds the dtypes LOADED and
// STORED, and the formula sees SOURCE and DEST. Without steps, each pair is the same.

#if LOAD_STEPS
#include "load_steps"
#endif
#if STORE_STEPS
#include "store_steps"
#endif

// A constant border is a value of SOURCE, and so takes no steps.
SourceBits after_loading(SourceBits bits, bool is_outside, int element, int planes_on) {
#if LOAD_STEPS
    bits = load_steps(bits, uint(position_of(element, planes_on, LOAD_EVERY, LOAD_POSITIONS)));
    return mix(bits, p.fill.x & mask_of(SOURCE), HAS_CONSTANT != 0 && is_outside);
#else
    return bits;
#endif
}

DestBits before_storing(DestBits bits, int element) {
#if STORE_STEPS
    return store_steps(bits, uint(position_of(element, 0, STORE_EVERY, STORE_POSITIONS)));
#else
    return bits;
#endif
}
