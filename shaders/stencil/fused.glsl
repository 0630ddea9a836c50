// The expressions that `jit` may fuse into a stencil: a prologue on each load, and an epilogue on
// each store. Memory holds the dtypes LOADED and STORED, and the formula sees SOURCE and DEST.

#if HAS_PROLOGUE || HAS_EPILOGUE
#include "fused"
#endif

// A constant border is a value of SOURCE, and so does not go through the prologue.
SourceBits after_loading(SourceBits bits, bool is_outside, int element, int planes_on) {
#if HAS_PROLOGUE
    int position = position_of(element, planes_on, PROLOGUE_EVERY, PROLOGUE_POSITIONS);
    bits = prologue(bits, uint(position));
#endif
#if HAS_CONSTANT && LOADED_BYTES == 16
    bits = mix(bits, border_constant(element, planes_on), bvec4(is_outside));
#elif HAS_CONSTANT
    bits = mix(bits, border_constant(element, planes_on), is_outside);
#endif
    return bits;
}

DestBits before_storing(DestBits bits, int element) {
#if HAS_EPILOGUE
    bits = epilogue(bits, uint(position_of(element, 0, EPILOGUE_EVERY, EPILOGUE_POSITIONS)));
#endif
    return bits;
}
