#version 310 es
// A workgroup counts its share of the slots in shared memory, and then adds its counters to the
// result. A slot is an aligned vector of a run with VECTORS, and else an element.
//
// `p.axes` holds INNER_RANK axes that lead from the number of a run to its offset and its line,
// and then OUTER_RANK axes along which a workgroup does not move.
#include "common.glsl"
#include "dtypes.glsl"

// There are replicas of a counter for each value of a byte, or for each bin. If the bins are too
// many, the first to come take the counters, and the others are added straight to the result.
#define BY_VALUE 0
#define BY_BIN 1
#define CACHED 2

layout(local_size_x = GROUP_SIZE) in;

INPUT(0) Source { SLOT_TYPE data[]; } source;
// No count outgrows the low word of its int64.
OUTPUT(3) Counts { uint data[]; } counts;

PARAMETERS {
    uvec4 axes[4];
    uvec2 by_slots_per_run;
    uint slots_per_run;
    uint run_bytes;
    uint first_group;
    uint slot_count;
    uint slots_per_group;
    uint source_start;
    uint count_start;
    uint threshold_start;
    // This launch counts some of the bins, if a binding cannot hold them all.
    uint first_bin;
    uint bin_count;
    uint bins_a_line;
    // The counters of a workgroup, and the copies of each, which are a power of two.
    uint width;
    uint replicas;
} p;

#define table p.axes
#include "axes.glsl"
#include "bins.glsl"

const int ITEM = BYTES_OF(DTYPE);
const int LANES = VECTORS != 0 ? 16 / ITEM : 1;
const uint GROUP = uint(GROUP_SIZE);

shared uint counters[COUNTERS];
#if COUNTING == CACHED
// For each counter, the number of the bin that has taken it, plus 1.
shared uint owners[COUNTERS];
#endif

struct Slot {
    uvec4 words;
    // A bit for each byte that is to be counted.
    uint flags;
    uint line;
};

// Slots from `end` on repeat the last and count nothing, so that loads need no branch.
Slot load_slot(uint start, uint number, uint end) {
    uint index = min(number, end - 1u);
    uint run = VECTORS == 0 ? index : INNER_RANK > 0 ? divide(index, p.by_slots_per_run) : 0u;
    uvec2 place = INNER_RANK > 0 ? locate(0, INNER_RANK, run) : uvec2(0u);
    uint first = start + place.x;
#if VECTORS
    uint offset = (first & ~15u) + (index - run * p.slots_per_run) * 16u;
    uint stop = first + p.run_bytes;
    uvec4 words = source.data[min(offset, stop - 1u) >> 4];
    uint from = max(first, offset) - offset, to = clamp(stop, offset, offset + 16u) - offset;
    uint flags = (1u << to) - (1u << from);
#elif BYTES_OF(DTYPE) == 8
    uvec4 words = uvec4(source.data[first >> 3], 0u, 0u);
    uint flags = 1u;
#else
    uvec4 words = uvec4(source.data[first >> 2] >> (first & 3u) * 8u, 0u, 0u, 0u);
    uint flags = 1u;
#endif
    return Slot(words, number < end ? flags : 0u, place.y);
}

uvec2 element_of(Slot slot, int lane) {
#if BYTES_OF(DTYPE) == 8
    return lane == 0 ? slot.words.xy : slot.words.zw;
#else
    return uvec2(lane_of(DTYPE, slot.words, lane), 0u);
#endif
}

// The bins of a workgroup's lines are numbered together, from this count of the result on.
uint first_count;

void add_to_result(uint bin, uint count) {
    if (count != 0u) atomicAdd(counts.data[2u * (first_count + bin)], count);
}

void add(uint counter, uint count) {
#if COUNTING == CACHED
    // The golden ratio scatters bins that are evenly spaced, as those of several lines are.
    uint entry = ((counter * 0x9e3779b1u) >> 16) % uint(COUNTERS);
    uint owner = atomicCompSwap(owners[entry], 0u, counter + 1u);
    if (owner == 0u || owner == counter + 1u) {
        atomicAdd(counters[entry], count);
    } else {
        add_to_result(counter, count);
    }
#else
    atomicAdd(counters[counter * p.replicas + (gl_LocalInvocationID.x & (p.replicas - 1u))], count);
#endif
}

// Elements of one bin that follow each other are added at once, so that a flat image, which would
// have every invocation wait for one counter, costs the least.
uint pending_bin = 0u, pending_count = 0u;

void count_lanes(Binning binning, Slot slot) {
    UNROLL for (int lane = 0; lane < LANES; ++lane) {
        uint is_counted = (slot.flags >> (lane * ITEM)) & 1u;
#if COUNTING == BY_VALUE
        add(slot.line * 256u + element_of(slot, lane).x, is_counted);
#else
        uint bin = bin_of(binning, element_of(slot, lane));
        if (is_counted != 0u && bin != NO_BIN) {
            bin += slot.line * p.bins_a_line;
            if (bin != pending_bin && pending_count != 0u) add(pending_bin, pending_count);
            pending_count = bin == pending_bin ? pending_count + 1u : 1u;
            pending_bin = bin;
        }
#endif
    }
}

void count_slot(Binning binning, Slot slot) {
#if COUNTING == BY_VALUE && VECTORS
    // Nearly all are whole, and with constant flags a byte takes half the instructions.
    if (slot.flags == 0xffffu) {
        count_lanes(binning, Slot(slot.words, 0xffffu, slot.line));
    } else {
        count_lanes(binning, slot);
    }
#else
    count_lanes(binning, slot);
#endif
}

uint sum_of_replicas(uint counter) {
    uint sum = 0u;
    // Neighbours start in different banks.
    for (uint replica = 0u; replica < p.replicas; ++replica) {
        sum += counters[counter * p.replicas + ((counter + replica) & (p.replicas - 1u))];
    }
    return sum;
}

void flush(Binning binning) {
    for (uint counter = gl_LocalInvocationID.x; counter < p.width; counter += GROUP) {
#if COUNTING == BY_VALUE
        counters[counter * p.replicas] = sum_of_replicas(counter);
#elif COUNTING == BY_BIN
        add_to_result(counter, sum_of_replicas(counter));
#else
        add_to_result(owners[counter] - 1u, counters[counter]);
#endif
    }
#if COUNTING == BY_VALUE
    SHARED_BARRIER();
    // The lowest value of each bin adds those of the others. A byte's key is its own inverse.
    for (uint counter = gl_LocalInvocationID.x; counter < p.width; counter += GROUP) {
        uint line = counter >> 8, key = counter & 255u;
        uint bin = bin_of(binning, key_of(uvec2(key, 0u)));
        if (bin != NO_BIN && threshold_of(int(bin)).x == key) {
            int next = int(bin) + 1;
            uint stop = next > binning.last ? binning.highest.x + 1u : threshold_of(next).x;
            uint sum = 0u;
            for (; key < stop; ++key) {
                sum += counters[(line * 256u + key_of(uvec2(key, 0u)).x) * p.replicas];
            }
            add_to_result(line * p.bins_a_line + bin, sum);
        }
    }
#endif
}

void main() {
    for (uint word = gl_LocalInvocationID.x; word < p.width * p.replicas; word += GROUP) {
        counters[word] = 0u;
#if COUNTING == CACHED
        owners[word] = 0u;
#endif
    }
    Binning binning = load_binning();
    uint sharers = (p.slot_count - 1u) / p.slots_per_group + 1u, outer = GROUP_INDEX / sharers;
    uvec2 place = OUTER_RANK > 0 ? locate(INNER_RANK, OUTER_RANK, outer) : uvec2(0u);
    first_count = p.count_start + place.y * p.bins_a_line;
    uint first = (GROUP_INDEX - outer * sharers) * p.slots_per_group;
    uint end = min(first + p.slots_per_group, p.slot_count);
    SHARED_BARRIER();

    for (first += gl_LocalInvocationID.x; first < end; first += uint(TURNS) * GROUP) {
        Slot slots[TURNS];
        UNROLL for (int turn = 0; turn < TURNS; ++turn) {
            slots[turn] = load_slot(p.source_start + place.x, first + uint(turn) * GROUP, end);
        }
        UNROLL for (int turn = 0; turn < TURNS; ++turn) count_slot(binning, slots[turn]);
    }
    if (pending_count != 0u) add(pending_bin, pending_count);
    SHARED_BARRIER();
    flush(binning);
}
