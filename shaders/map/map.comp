#version 310 es
// Evaluates the host's expression for each element of the result.
//
// The result is `rows` contiguous rows. A row is cut into aligned chunks of CHUNK elements, with a
// few loose ones at its ends. A block is `lanes` invocations that take CHUNKS chunks each. The same
// block of every row runs before the next, so that rows which share inputs find them in the cache.
#include "common.glsl"
#include "streams.glsl"

layout(local_size_x = GROUP_SIZE) in;

// Defines `uvec2 evaluate(uvec2 at[STREAMS])`, which takes the bits of each stream at one element.
#include "expression"

uvec2 fetch(Stream stream, uint index) {
    return element_at(stream, offset_of(stream, index), 0u);
}

// Where a stream stands at the start of a chunk.
struct Cursor {
    uint index, offset;
    uvec4 unit;
};

Cursor seek(Stream stream, uint row_start, uint position) {
    uint offset = offset_of(stream, row_start);
    if (stream.access != REPEATED) offset += position * stride_of(stream);
    uvec4 unit = uvec4(0u);
    if (stream.access == PACKED) unit = unit_at(stream, offset / uint(stream.unit_bytes));
    if (stream.access == REPEATED) unit.xy = element_at(stream, offset, 0u);
    return Cursor(row_start + position, offset, unit);
}

uvec2 read(Stream stream, Cursor cursor, int i) {
    if (stream.access == REPEATED) return cursor.unit.xy;
    if (stream.access == PACKED) {
        return element_in(stream.dtype, cursor.unit, uint(i * BYTES_OF(stream.dtype)));
    }
    if (stream.access == SCATTERED) return fetch(stream, cursor.index + uint(i));
    // Elements a period apart lie alike in their units, so they share the work of finding them.
    int period = max(4 / BYTES_OF(stream.dtype), 1);
    uint stride = stride_of(stream), units = uint(int(stride) >> findMSB(stream.unit_bytes / period));
    return element_at(stream, cursor.offset + uint(i % period) * stride, uint(i / period) * units);
}

uvec4 compute_chunk(uint row_start, uint position) {
    Cursor cursors[STREAMS];
#define SEEK(n, stream) cursors[n] = seek(stream, row_start, position);
    EACH_STREAM(SEEK)
    uvec4 chunk = uvec4(0u);
    UNROLL for (int i = 0; i < CHUNK; ++i) {
        uvec2 at[STREAMS];
#define READ(n, stream) at[n] = read(stream, cursors[n], i);
        EACH_STREAM(READ)
        uvec2 bits = evaluate(at);
#if BYTES_OF(RESULT_DTYPE) == 8
        chunk = uvec4(chunk.zw, bits);
#else
        set_lane(RESULT_DTYPE, chunk, i, bits.x);
#endif
    }
    return chunk;
}

void store_chunk(uint offset, uvec4 chunk) {
    uint index = offset / uint(RESULT.unit_bytes);
#if ACCUMULATES
    chunk |= padded(output_buffer.data[index]);
#endif
    output_buffer.data[index] = OUTPUT_UNIT(chunk);
}

#if CHUNK * BYTES_OF(RESULT_DTYPE) == 4
#define OUTPUT_WORD(index) output_buffer.data[index]
#else
#define OUTPUT_WORD(index) \
    output_buffer.data[(index) / uint(RESULT.unit_bytes / 4)][(index) % uint(RESULT.unit_bytes / 4)]
#endif

// Other invocations may be writing the rest of the word.
void store_bits(uint offset, uint bits, uint mask) {
    uint shift = 8u * (offset & 3u);
#if !ACCUMULATES
    atomicAnd(OUTPUT_WORD(offset >> 2), ~(mask << shift));
#endif
    atomicOr(OUTPUT_WORD(offset >> 2), bits << shift);
}

void run_element(uint index) {
    uvec2 at[STREAMS];
#define FETCH(n, stream) at[n] = fetch(stream, index);
    EACH_STREAM(FETCH)
    uvec2 bits = evaluate(at);
    uint offset = offset_of(RESULT, index);
#if BYTES_OF(RESULT_DTYPE) == 8
    store_bits(offset, bits.x, ~0u);
    store_bits(offset + 4u, bits.y, ~0u);
#else
    store_bits(offset, bits.x, mask_of(RESULT_DTYPE));
#endif
}

void main() {
    const uint BYTES = uint(BYTES_OF(RESULT_DTYPE)), ELEMENTS = uint(CHUNK);
    uint invocation = GROUP_INDEX * uint(GROUP_SIZE) + gl_LocalInvocationID.x;
    uint task = divide(invocation, p.by_lanes), lane = invocation - task * p.lanes;
    uint block = divide(task, p.by_rows), row = task - block * p.rows;
    if (block >= p.blocks) return;

    uint row_start = row * p.row_length, row_offset = offset_of(RESULT, row_start);
    uint head = min((0u - row_offset / BYTES) % ELEMENTS, p.row_length);
    uint chunk_count = (p.row_length - head) / ELEMENTS;

    uint first_chunk = block * p.lanes * uint(CHUNKS) + lane;
    if (first_chunk < chunk_count) {
        uint positions[CHUNKS];
        uvec4 chunks[CHUNKS];
        // Repeating the row's last chunk is harmless, and with no branch all loads start at once.
        UNROLL for (int i = 0; i < CHUNKS; ++i) {
            positions[i] = head + min(first_chunk + uint(i) * p.lanes, chunk_count - 1u) * ELEMENTS;
            chunks[i] = compute_chunk(row_start, positions[i]);
        }
        UNROLL for (int i = 0; i < CHUNKS; ++i) {
            store_chunk(row_offset + positions[i] * BYTES, chunks[i]);
        }
    }

    uint chunked = chunk_count * ELEMENTS;
    for (uint i = block * p.lanes + lane; i < p.row_length - chunked; i += p.blocks * p.lanes) {
        run_element(row_start + (i < head ? i : i + chunked));
    }
}
