// An invocation owns a run of PIXELS whole pixels, which fill whole units of the result, so that
// each element's channel is a constant. It holds all that they read in its registers. The window is
// so far from the image's sides that only rows need a border.

const int PIXEL_BYTES = PACKED * BYTES_OF(DEST.dtype);
const int UNITS = PIXELS * PIXEL_BYTES / UNIT_BYTES;
const int LANES = UNIT_BYTES / BYTES_OF(DEST.dtype);

Unit held[HELD_UNITS];
// The pixel of the run that is being computed.
int pixel;

uint shifted(uint low, uint high, uint skip) {
    // A shift by 32 is undefined, but this multiplier wraps to zero there.
    return (low >> 8u * skip) + high * (2u << (31u - 8u * skip));
}

// There is no branch here, so that all the loads are in flight at once.
void load(Source source, ivec4 origin) {
    Held h = source.held;
    FOR_UNROLLED(line, HEIGHT * h.lines) {
        int y = source_row(source, window_centre(origin.xy).y + line / h.lines - TOP);
        int c = h.channels > 1 ? line % h.lines : origin.w;
        ivec4 first = ivec4(ivec2(origin.x - LEFT, y) >> source.subsampling, origin.z, c);
        uint start = address_of(source.elements, first) - uint(h.lead);
        Unit next = unit_at(source.elements, start);
        FOR_UNROLLED(i, h.units) {
            Unit unit = next;
            next = unit_at(source.elements, start + uint((i + 1) * UNIT_BYTES));
            if (h.is_shifted != 0) unit = shifted(unit, next, start % uint(UNIT_BYTES));
            held[h.first + line * h.units + i] = unit;
        }
    }
}

uint held_element(int dtype, int byte) {
    return lane_of(dtype, held[byte / UNIT_BYTES], byte % UNIT_BYTES / BYTES_OF(dtype));
}

uint stored(Source source, int dy, int dx, int c) {
    Held h = source.held;
    int line = h.first + (TOP + dy) * h.lines * h.units, dtype = source.elements.dtype;
    int column = (LEFT + pixel + dx) >> source.subsampling.x;
    int byte = line * UNIT_BYTES + h.lead + column * h.pixel_step;
    // An index that is known only at run time would move `held` from registers to memory.
    uint bits = held_element(dtype, byte);
    if (h.channels > 1) bits = mix(bits, held_element(dtype, byte + h.channel_step), c == 1);
    if (h.channels > 2) bits = mix(bits, held_element(dtype, byte + 2 * h.channel_step), c == 2);
    if (h.channels > 3) bits = mix(bits, held_element(dtype, byte + 3 * h.channel_step), c == 3);
    bool is_outside = TOP + BOTTOM > 0 && uint(place.y + dy) >= uint(p.extent.y);
    return after_loading(source, bits, ivec4(place.xyz, c), is_outside);
}

void compute_run(ivec4 origin, ivec2 window, out uvec4 results[UNITS]) {
#define LOAD(source) load(source, origin);
    EACH_SOURCE(LOAD)
    // GLES has no UNROLL, and Mesa then unrolls a long loop only if it fills an array as long.
    uvec4 pixels[PIXELS];
    FOR_UNROLLED(x, PIXELS) {
        pixel = x;
        is_stored = uint(x - window.x) < uint(window.y - window.x);
        uint bits[PACKED];
        FOR_UNROLLED(c, PACKED) {
            place = origin + ivec4(x, 0, 0, c);
            bits[c] = stored_result();
        }
        pixels[x] = uvec4(bits[0], bits[1 % PACKED], bits[2 % PACKED], bits[3 % PACKED]);
    }
    FOR_UNROLLED(unit, UNITS) {
        uvec4 words = uvec4(0u);
        FOR_UNROLLED(lane, LANES) {
            int element = unit * LANES + lane;
            set_lane(DEST.dtype, words, lane, pixels[element / PACKED][element % PACKED]);
        }
        results[unit] = words;
    }
}

// A run is its first unit's index, and the first and the end of its bytes that the window holds.
void store(ivec3 run, int unit, Unit value) {
    int index = run.x + unit, from = run.y - unit * UNIT_BYTES, to = run.z - unit * UNIT_BYTES;
#if UNIT_BYTES == 16
    STORE_BYTES(dest[index], value, from, to)
#else
    if (from <= 0 && to >= 4) {
        dest[index] = value;
    } else if (max(from, 0) < min(to, 4)) {
        uint mask = byte_mask(from, to).x;
        MERGE_WORD(dest[index], value, mask)
    }
#endif
}

#if !RELAYS
void store_run(ivec3 run, uvec4 results[UNITS]) {
    FOR_UNROLLED(unit, UNITS) store(run, unit, Unit(results[unit]));
}

#elif UNIT_BYTES == 16
shared Unit middles[THREADS];
shared ivec3 relayed_runs[THREADS];

// Such a run has three vectors. One that starts a sector swaps its middle with the next, so that
// each store of the two fills a sector. That takes half the shared memory of relaying them all.
void store_run(ivec3 run, uvec4 results[UNITS]) {
    middles[THREAD] = results[1];
    relayed_runs[THREAD] = run;
    SHARED_BARRIER();
    bool is_second = (run.x & 1) != 0;
    int neighbour = clamp(THREAD + (is_second ? -1 : 1), 0, THREADS - 1);
    int partner = ((relayed_runs[neighbour].x ^ run.x) & 1) != 0 ? neighbour : THREAD;
    ivec3 other = relayed_runs[partner];
    Unit middle = middles[partner];
    store(is_second ? other : run, int(is_second), is_second ? middle : results[0]);
    store(run, is_second ? 0 : 2, is_second ? results[0] : results[2]);
    store(is_second ? run : other, 1 + int(is_second), is_second ? results[2] : middle);
}

#else
shared Unit relayed[THREADS * UNITS];
shared ivec3 relayed_runs[THREADS];

// Neighbouring invocations store neighbouring words, so that each store fills whole sectors.
void store_run(ivec3 run, uvec4 results[UNITS]) {
    FOR_UNROLLED(unit, UNITS) relayed[THREAD * UNITS + unit] = Unit(results[unit]);
    relayed_runs[THREAD] = run;
    SHARED_BARRIER();
    FOR_UNROLLED(turn, UNITS) {
        int slot = turn * THREADS + THREAD;
        store(relayed_runs[slot / UNITS], slot % UNITS, relayed[slot]);
    }
}
#endif

void main() {
    ivec4 cell = grid_place();
    // Each row's runs start at the last pixel, up to the window's first, that starts a unit.
    uint start = address_of(DEST, ivec4(p.first.x, cell.yzw));
    int skew = int(start / uint(UNIT_BYTES / PIXELS) * uint(SKEW_FACTOR) % uint(PIXELS));
    int offset = cell.x * PIXELS - skew;
    ivec4 origin = ivec4(p.first.x + offset, cell.yzw);
    ivec2 window = clamp(ivec2(p.first.x, p.end.x) - origin.x, 0, PIXELS) * int(cell.z < p.end.z);
    ivec3 run = ivec3(int(start + uint(offset * PIXEL_BYTES)) / UNIT_BYTES, window * PIXEL_BYTES);

    uvec4 results[UNITS];
    FOR_UNROLLED(unit, UNITS) results[unit] = uvec4(0u);
    if (window.x < window.y) compute_run(origin, window, results);
    store_run(run, results);
}
