// What a formula for one element sees beside its inputs, and how its reads are checked.

#if COMPUTE == FLOAT32
#define Value float
#elif COMPUTE == INT32
#define Value int
#else
#define Value uint
#endif

ivec2 pos;
ivec2 extent;
int channel;

Value formula();

#ifdef ERROR_FLAG_BINDING
// What went wrong in this element, and in any that is stored. The numbers are as in error_flags.py.
const uint BAD_OFFSET = 2u, BAD_CHANNEL = 3u, CUT_SHORT = 4u;
uint element_fault, stored_fault = 0u;

// No branch, so that it folds away where the value is a constant.
void check_range(int value, int low, int high, uint fault) {
    element_fault = mix(element_fault, fault, uint(value - low) > uint(high - low));
}
#else
#define check_range(value, low, high, fault)
#endif
