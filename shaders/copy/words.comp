#version 310 es
// Moves what has no rows to speak of: each word is put together from grains of GRAIN bytes that
// are found one by one, and are the elements if an expression is FUSED.
#include "common.glsl"

#define SLOT_BYTES 4
#define SLOT_TYPE uint
#include "direct.glsl"

const uint GRAIN_MASK = ~0u >> (32 - 8 * GRAIN);

uint grain_from(Origin origin, uint dest_offset) {
    uint bits = source.data[origin.offset >> 2];
#if FUSED
    bits = (bits >> (origin.offset & 3u) * 8u) & mask_of(SOURCE_ITEM);
    return result_of(bits, origin, 0);
#else
    bits = GRAIN == 4 ? bits : bits >> (origin.offset & 3u) * 8u;
    return (origin.missing ? p.fill >> (dest_offset & 3u) * 8u : bits) & GRAIN_MASK;
#endif
}

uint fetch(Slot slot, out uint ours) {
    uint value = 0u;
    ours = 0u;
    UNROLL for (int byte = 0; byte < 4; byte += GRAIN) {
        bool in_run = byte >= slot.from && byte < slot.to;
        Origin origin = origin_of(slot.position + (in_run ? uint(byte - slot.from) : 0u));
        value |= grain_from(origin, slot.offset + uint(byte)) << (8 * byte);
        ours |= in_run && origin.ours ? GRAIN_MASK << (8 * byte) : 0u;
    }
    return value;
}

void move(uint group) {
    uint offsets[TURNS], values[TURNS], ours[TURNS];
    UNROLL for (int turn = 0; turn < TURNS; ++turn) {
        Slot slot = slot_at(group, turn);
        offsets[turn] = slot.offset;
        values[turn] = fetch(slot, ours[turn]);
    }
    UNROLL for (int turn = 0; turn < TURNS; ++turn) {
        if (slot_number(group, turn) < p.slot_count) {
            STORE_WORD(dest.data[offsets[turn] >> 2], values[turn], ours[turn])
        }
    }
}

#if RESERVED_WORDS
// Held only to keep other workgroups off the core, and so out of its L1 cache.
shared uint reserved[RESERVED_WORDS];
#endif

void main() {
#if RESERVED_WORDS
    for (uint done = 0u; done < p.rounds; ++done) move(GROUP_INDEX * p.rounds + done);
    // There is always a round, but without a use the compiler would drop the reserve.
    if (p.rounds == 0u) dest.data[0] = atomicAdd(reserved[p.fill], 1u);
#else
    move(GROUP_INDEX);
#endif
    report_misses();
}
