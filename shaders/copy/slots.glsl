// A destination is a series of contiguous runs, cut into aligned slots of SLOT_BYTES. An invocation
// fills TURNS of them. If ALIGNED, every slot is whole.

struct Slot {
    uint offset;
    // The bytes of the slot that lie in its run, if any.
    int from;
    int to;
    // Where the first of them is, counted in bytes through all the runs. Always a valid position.
    uint position;
};

// An invocation's slots are a group apart, so that neighbours touch neighbouring memory.
uint slot_number(uint group, int turn) {
    return (group * uint(TURNS) + uint(turn)) * uint(GROUP_SIZE) + gl_LocalInvocationID.x;
}

// Slot `index` of run number `run`, which starts at byte `start` of the destination.
Slot slot_of_run(uint run, uint start, uint run_bytes, uint index) {
    const uint width = uint(SLOT_BYTES);
    uint along = index * width;
    if (ALIGNED != 0) return Slot(start + along, 0, SLOT_BYTES, run * run_bytes + along);

    uint offset = (start & ~(width - 1u)) + along;
    uint first = max(offset, start);
    uint end = clamp(start + run_bytes, first, offset + width);
    uint position = run * run_bytes + min(first - start, run_bytes - 1u);
    return Slot(offset, int(first - offset), int(end - offset), position);
}
