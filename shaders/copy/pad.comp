#version 310 es
// Pads along any axes. Most 16-byte slots of the destination are one stretch of a source row, or
// all constant, and are moved whole. The few others would hold up their subgroups, so they are
// listed, and the workgroup then shares out their words and finds each element by itself.
//
// The table holds two entries for each of RANK axes, RUN_RANK axes that locate a run, CHANNEL_RANK
// axes that locate an element's constant and channel, and then the values of fused expressions.
#include "common.glsl"

layout(local_size_x = GROUP_SIZE) in;

INPUT(0) Table { uvec4 table[]; };
INPUT(1) Source { uvec4 source[]; };
OUTPUT(2) Dest { uvec4 dest[]; };
#if HAS_CONSTANT
INPUT(3) Constants { uint constants[]; };
#endif

PARAMETERS {
    uint first_group;
    uint slot_count;
    uint slots_per_run;
    uint run_bytes;
    uvec2 by_slots_per_run;
    // In elements: a row of the destination, and the part of it that is a stretch of the source.
    uvec2 by_row_length;
    uint row_length, stretch_start, stretch_stop;
    // A PERIODIC border runs backwards from where `period + mirror - phase` is below the phase.
    uint mirror;
    uint source_start;
    uint dest_start;
    // The first element's constant and channel.
    uvec2 first_channel;
} p;

#define SLOT_BYTES 16
#define ALIGNED 0
#include "axes.glsl"
#include "bytes.glsl"
#include "dtypes.glsl"
#include "slots.glsl"

// From an element of the source, and from a constant, to an element of the destination.
#if FUSED_SOURCE || FUSED_CONSTANT
#include "fused"
#endif
#if !FUSED_SOURCE
#define from_source(bits, channel) (bits)
#endif
#if !FUSED_CONSTANT
#define from_constant(bits, channel) (bits)
#endif

const int LANES = 16 / DEST_ITEM;
const int SOURCE_BYTES = LANES * SOURCE_ITEM;
const int SOURCE_VECTORS = (SOURCE_BYTES + 15) / 16;

shared uint listed_count;
shared uint listed[TURNS * GROUP_SIZE];

Slot slot_at(uint number) {
    uint run = RUN_RANK > 0 ? divide(number, p.by_slots_per_run) : 0u;
    uint start = p.dest_start + (RUN_RANK > 0 ? locate(2 * RANK, RUN_RANK, run).x : 0u);
    return slot_of_run(run, start, p.run_bytes, number - run * p.slots_per_run);
}

// The byte of the source that an element comes from. It is safe to load even for a constant.
uint origin_of(uint element, out bool is_constant) {
    uint offset = p.source_start;
    is_constant = false;
    UNROLL for (int axis = 0; axis < RANK; ++axis) {
        // The length, its divisor and the source's stride; the first place in the source, the
        // source's length or else the period, and that one's divisor.
        uvec4 along = table[2 * axis], within = table[2 * axis + 1];
        uint outer = axis < RANK - 1 ? divide(element, along.yz) : 0u;
        uint place = within.x + element - outer * along.x;
#if PERIODIC
        uint phase = place - divide(place, within.zw) * within.y;
        place = min(phase, within.y + p.mirror - phase);
#else
        is_constant = is_constant || (HAS_CONSTANT == 1 && place >= within.y);
        place = uint(clamp(int(place), 0, int(within.y) - 1));
#endif
        offset += place * along.w;
        element = outer;
    }
    return offset;
}

// The byte at which an element's constant lies, and its channel.
uvec2 channel_of(uint element) {
    if (CHANNEL_RANK == 0) return p.first_channel;
    return p.first_channel + locate(2 * RANK + RUN_RANK, CHANNEL_RANK, element);
}

uint constant_of(uint element) {
#if HAS_CONSTANT
    uvec2 place = channel_of(element);
    uint bits = constants[place.x >> 2] >> (place.x & 3u) * 8u;
    return from_constant(bits & mask_of(CONSTANT_ITEM), place.y);
#else
    return 0u;
#endif
}

// A slot that is moved whole.
struct Move {
    bool is_whole, is_constant;
    uint element, source, dest;
};

Move move_of(uint number) {
    Slot slot = slot_at(min(number, p.slot_count - 1u));
    Move move = Move(false, false, slot.position / uint(DEST_ITEM), 0u, slot.offset);
    move.source = origin_of(move.element, move.is_constant);
    uint start = move.element - divide(move.element, p.by_row_length) * p.row_length;
    uint stop = start + uint(LANES);
    bool is_within = start >= p.stretch_start && stop <= p.stretch_stop;
    bool is_beside = stop <= p.stretch_start || (start >= p.stretch_stop && stop <= p.row_length);
    bool is_uniform = is_within || (HAS_CONSTANT == 1 && is_beside);
    move.is_whole = number < p.slot_count && slot.to - slot.from == 16 && is_uniform;
    return move;
}

// The vectors that hold a move's source. With no branch, every turn's are in flight together.
struct Loaded {
    uvec4 vectors[SOURCE_VECTORS + 1];
};

Loaded load(Move move) {
    uint last = move.is_whole && !move.is_constant ? uint(SOURCE_BYTES - 1) : 0u;
    Loaded loaded;
    UNROLL for (int n = 0; n <= SOURCE_VECTORS; ++n) {
        loaded.vectors[n] = source[(move.source + min(uint(16 * n), last)) >> 4];
    }
    return loaded;
}

uvec4 moved_vector(Move move, Loaded loaded) {
    uvec4 vectors[SOURCE_VECTORS], value = uvec4(0u);
    UNROLL for (int n = 0; n < SOURCE_VECTORS; ++n) {
        vectors[n] = shifted(loaded.vectors[n], loaded.vectors[n + 1], move.source & 15u);
    }
    if (FUSED_SOURCE == 0) return vectors[0];
    UNROLL for (int lane = 0; lane < LANES; ++lane) {
        uvec4 vector = vectors[lane * SOURCE_ITEM / 16];
        uint bits = lane_of(SOURCE_ITEM, vector, lane % (16 / SOURCE_ITEM));
        bits = from_source(bits, channel_of(move.element + uint(lane)).y);
        set_lane(DEST_ITEM, value, lane, bits);
    }
    return value;
}

uvec4 constant_vector(uint first) {
    uvec4 value = uvec4(0u);
    UNROLL for (int lane = 0; lane < LANES; ++lane) {
        set_lane(DEST_ITEM, value, lane, constant_of(first + uint(lane)));
    }
    return value;
}

void move_word(Slot slot, int word) {
    uint value = 0u, mask = 0u;
    UNROLL for (int byte = 0; byte < 4; byte += DEST_ITEM) {
        int place = 4 * word + byte;
        bool is_in_run = place >= slot.from && place < slot.to, is_constant;
        uint element = (slot.position + uint(is_in_run ? place - slot.from : 0)) / uint(DEST_ITEM);
        uint offset = origin_of(element, is_constant);
        uint bits = word_of(source[offset >> 4], int(offset >> 2 & 3u)) >> (offset & 3u) * 8u;
        bits = from_source(bits & mask_of(SOURCE_ITEM), channel_of(element).y);
        value |= mix(bits, constant_of(element), is_constant) << 8 * byte;
        mask |= is_in_run ? mask_of(DEST_ITEM) << 8 * byte : 0u;
    }
    uvec4 masks = uvec4(equal(ivec4(word), ivec4(0, 1, 2, 3))) * mask, values = uvec4(value);
    STORE_WORDS(dest[slot.offset >> 4], values, masks)
}

void main() {
    uint local = gl_LocalInvocationID.x;
    if (local == 0u) listed_count = 0u;
    SHARED_BARRIER();
    Move moves[TURNS];
    Loaded loaded[TURNS];
    UNROLL for (int turn = 0; turn < TURNS; ++turn) {
        moves[turn] = move_of(slot_number(GROUP_INDEX, turn));
        loaded[turn] = load(moves[turn]);
    }
    UNROLL for (int turn = 0; turn < TURNS; ++turn) {
        uint number = slot_number(GROUP_INDEX, turn);
        if (!moves[turn].is_whole && number < p.slot_count) {
            listed[atomicAdd(listed_count, 1u)] = number;
        }
    }
    SHARED_BARRIER();
    // The whole moves' loads arrive meanwhile.
    for (uint i = local; i < 4u * listed_count; i += uint(GROUP_SIZE)) {
        move_word(slot_at(listed[i / 4u]), int(i % 4u));
    }
    UNROLL for (int turn = 0; turn < TURNS; ++turn) {
        Move move = moves[turn];
        if (!move.is_whole) continue;
        if (move.is_constant) dest[move.dest >> 4] = constant_vector(move.element);
        else dest[move.dest >> 4] = moved_vector(move, loaded[turn]);
    }
}
