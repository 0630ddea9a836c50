// Names for dtypes, and where their elements lie in a word. Pass a dtype as a constant, so that
// the driver keeps only the branch that applies.
#ifndef DTYPES_GLSL
#define DTYPES_GLSL

// The high digit is the kind and the low one the size in bytes. See the host's `dtype_code`.
#define UINT8 0x01
#define UINT16 0x02
#define UINT32 0x04
#define UINT64 0x08
#define INT8 0x11
#define INT16 0x12
#define INT32 0x14
#define INT64 0x18
#define BOOL 0x21
#define FLOAT16 0x32
#define FLOAT32 0x34
#define FLOAT64 0x38
#define BFLOAT16 0x42

#define BYTES_OF(dtype) ((dtype) & 15)
#define BITS_OF(dtype) (8 * BYTES_OF(dtype))
#define IS_SIGNED_INTEGER(dtype) ((dtype) >> 4 == 1)
#define IS_FLOAT(dtype) ((dtype) >> 4 >= 3)

// All that follows is for dtypes of at most 32 bits. An element's "bits" are the low ones of a
// uint whose others are zero.

uint mask_of(int dtype) {
    return ~0u >> (32 - BITS_OF(dtype));
}

int lowest_of(int dtype) {
    return IS_SIGNED_INTEGER(dtype) ? ~int(mask_of(dtype) >> 1) : 0;
}

uint highest_of(int dtype) {
    return IS_SIGNED_INTEGER(dtype) ? mask_of(dtype) >> 1 : mask_of(dtype);
}

uint lane_of(int dtype, uint word, int lane) {
    return (word >> (lane * BITS_OF(dtype))) & mask_of(dtype);
}

uint lane_of(int dtype, uvec4 words, int lane) {
    int first_bit = lane * BITS_OF(dtype);
    return (words[first_bit >> 5] >> (first_bit & 31)) & mask_of(dtype);
}

// Fills a lane that holds zero.
void set_lane(int dtype, inout uvec4 words, int lane, uint bits) {
    int first_bit = lane * BITS_OF(dtype);
    words[first_bit >> 5] |= bits << (first_bit & 31);
}

#endif
