// Takes sums through the epilogue, and stores them.
//
//   RESULT_BYTES    of an element of the destination
//   RUN             the columns that are stored at once: 4 in one aligned store, or else 1
//   ACCUMULATES     1 to add the float32 sums to those that the destination holds

// uint epilogue(uint bits, uint batch, uint row, uint position), where the last is the column.
#include "fused"
#include "bytes.glsl"

#if RUN * RESULT_BYTES == 16
#define STORED_RUN uvec4
#elif RUN * RESULT_BYTES == 8
#define STORED_RUN uvec2
#else
#define STORED_RUN uint
#endif
OUTPUT(2) Dest { STORED_RUN dest[]; };

// `start` is the batch's. The first RUN sums count.
void store_run(uint start, uint batch, uint row, uint column, vec4 sums) {
#if ROW_RANK > 1
    uint at = start + locate(2 * BATCH_RANK, ROW_RANK, row, uvec2(p.row_stride)).x;
#else
    uint at = start + row * p.row_stride;
#endif
    at += column * p.column_stride;

#if ACCUMULATES
    sums += uintBitsToFloat(uvec4(dest[at / uint(RUN)]));
#endif
    uvec4 run = uvec4(0u);
    FOR_UNROLLED(i, RUN) {
        uint bits = epilogue(floatBitsToUint(sums[i]), batch, row, column + uint(i));
        set_lane(RESULT_BYTES, run, i, bits);
    }
#if RUN * RESULT_BYTES >= 4
    dest[at / uint(RUN)] = STORED_RUN(run);
#else
    uint byte = at * uint(RESULT_BYTES), shift = 8u * (byte & 3u);
    MERGE_WORD(dest[byte >> 2], run.x << shift, mask_of(RESULT_BYTES) << shift)
#endif
}
