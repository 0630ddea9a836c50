#version 310 es
// A workgroup copies the `kept` elements of one chunk of a line that a sort would put first, in the
// order in which they lie. It finds the key of the last of them a digit at a time, from the top.
#define OWN_PARAMETERS uint line_chunks, chunk_length, kept;
#include "lines.glsl"
#include "prefix.glsl"
#include "tally.glsl"

// The digit that a round settles on, and how many elements with it are still wanted.
shared uint chosen_digit, still_wanted;
// For each invocation, a bit for each blocked slot whose key is below the last, or equal to it.
shared uint lower_flags[GROUP_SIZE], equal_flags[GROUP_SIZE];

uint line, start, stop;
uvec2 keys[ITEMS];

// A chunk of one tile stays in registers.
void load_keys(uint first, bool is_first_round) {
    if (is_first_round || stop - start > TILE) {
        UNROLL for (int i = 0; i < ITEMS; i++) keys[i] = load_key(Place(line, first + striped(i)));
    }
}

void choose_digit(uint wanted) {
    uint counts[DIGITS_EACH], sum = 0u;
    UNROLL for (int i = 0; i < DIGITS_EACH; i++) sum += counts[i] = count_of(own_digit(i));
    uint before = sum_before(sum);
    UNROLL for (int i = 0; i < DIGITS_EACH; i++) {
        if (before < wanted && wanted <= before + counts[i]) {
            chosen_digit = own_digit(i);
            still_wanted = wanted - before;
        }
        before += counts[i];
    }
}

// The key of the last element wanted. `wanted` becomes the number of those that have this key.
uvec2 find_last(inout uint wanted) {
    uvec2 last = uvec2(0u), known = uvec2(0u);
    for (uint done = 0u; done < uint(BITS_OF(DTYPE)); done += uint(DIGIT_BITS)) {
        uint bit = uint(BITS_OF(DTYPE) - DIGIT_BITS) - done;
        clear_tallies();
        SHARED_BARRIER();
        for (uint first = start; first < stop; first += TILE) {
            load_keys(first, done == 0u);
            UNROLL for (int i = 0; i < ITEMS; i++) {
                if ((keys[i] & known) == last && first + striped(i) < stop) tally(keys[i], bit);
            }
        }
        SHARED_BARRIER();
        choose_digit(wanted);
        SHARED_BARRIER();
        uvec2 unit = (is_in_high_word(bit) ? uvec2(0u, 1u) : uvec2(1u, 0u)) << (bit & 31u);
        last += unit * chosen_digit;
        known += unit * (DIGITS - 1u);
        wanted = still_wanted;
    }
    return last;
}

void mark(uint first, uvec2 last) {
    lower_flags[LOCAL] = 0u;
    equal_flags[LOCAL] = 0u;
    SHARED_BARRIER();
    UNROLL for (int i = 0; i < ITEMS; i++) {
        uint owner = striped(i) / uint(ITEMS), flag = 1u << striped(i) % uint(ITEMS);
        bool is_past = keys[i].y == last.y ? keys[i].x > last.x : keys[i].y > last.y;
        if (!is_past && first + striped(i) < stop) {
            if (keys[i] == last) atomicOr(equal_flags[owner], flag);
            else atomicOr(lower_flags[owner], flag);
        }
    }
    SHARED_BARRIER();
}

// `seen` counts the chunk's earlier elements that are below the last key, and equal to it.
void copy_marked(uint first, uint dest_start, uint ties, inout uvec2 seen) {
    uint lowers = lower_flags[LOCAL], equals = equal_flags[LOCAL], total;
    // bitCount's result has low precision, and must be in a variable before it is shifted.
    uvec2 counts = uvec2(bitCount(uvec2(lowers, equals)));
    uint before = sum_before(counts.x | counts.y << 16, total);
    uvec2 own = seen + uvec2(before & 0xffffu, before >> 16);
    seen += uvec2(total & 0xffffu, total >> 16);
    for (uint left = lowers | (own.y < ties ? equals : 0u); left != 0u; left &= left - 1u) {
        int i = findLSB(left);
        uint is_equal = equals >> i & 1u;
        if (is_equal == 0u || own.y < ties) {
            Place from = Place(line, first + blocked(i));
            Place to = Place(line, dest_start + own.x + min(own.y, ties));
            UNROLL for (int word = 0; word < WORDS; word++) {
                store_value(to, word, load_value(from, word));
            }
            store_index(to, load_index(from));
        }
        own += uvec2(1u - is_equal, is_equal);
    }
}

void main() {
    uint chunk = GROUP_INDEX % p.line_chunks;
    line = GROUP_INDEX / p.line_chunks;
    start = chunk * p.chunk_length;
    stop = min(start + p.chunk_length, p.source_length);
    uint wanted = min(p.kept, stop - start);
    uvec2 last = find_last(wanted), seen = uvec2(0u);
    for (uint first = start; first < stop; first += TILE) {
        load_keys(first, false);
        mark(first, last);
        copy_marked(first, chunk * p.kept, wanted, seen);
    }
}
