// Sorts a tile in shared memory, and moves its elements to their new places.
//
// What is sorted is a tag for each element: 16 bits of its key, above the slot that it came from.
// The elements themselves move once, with their bits as they were. Every invocation must call each
// function, and each leaves `tile` free to be written. ITEMS is odd, which keeps the slots of
// neighbouring invocations in different banks.
#include "prefix.glsl"

// Whoever includes this defines them. A slot past the end of its line is padding.
Place source_of(uint slot);
Place dest_of(uint slot, uint tag);

const uint TAG_BITS = 16u, LOW = 0xffffu;
const uint SPLIT_BITS = 4u;
// A split has 16 counters for each invocation, two in a word. The ninth word makes the number odd.
const int ROWS = 9;

shared uint tile[GROUP_SIZE * (ITEMS > ROWS ? ITEMS : ROWS)];
// Those in the invocation's blocked slots.
uint tags[ITEMS];

void start_tags() {
    UNROLL for (int i = 0; i < ITEMS; i++) tags[i] = blocked(i);
}

// Gives the tags their keys' bits from this one on. Padding gets the highest, and so stays last.
void load_tags(uint bit) {
    forget_slots();
    UNROLL for (int i = 0; i < ITEMS; i++) {
        Place place = source_of(striped(i));
        uint bits = mix(LOW, bits_from(load_key(place), bit), place.position < p.source_length);
        tile[striped(i)] = bits << TAG_BITS | striped(i);
    }
    SHARED_BARRIER();
    UNROLL for (int i = 0; i < ITEMS; i++) tags[i] = tile[tags[i] & LOW];
    SHARED_BARRIER();
}

void move_tags(uint slots[ITEMS]) {
    forget_slots();
    SHARED_BARRIER();
    UNROLL for (int i = 0; i < ITEMS; i++) tile[slots[i]] = tags[i];
    SHARED_BARRIER();
    UNROLL for (int i = 0; i < ITEMS; i++) tags[i] = tile[blocked(i)];
    SHARED_BARRIER();
}

// A stable sort by four of the tags' key bits, within the slots of each team. This invocation's
// has `members`, from the invocation `leader` on.
void split(uint bit, uint leader, uint members) {
    // Counters lie by team, then by digit, then by member, so one running sum turns them into
    // slots. The low halves of the words count digits 0 to 7, and the high halves the rest.
    uint first = leader * uint(ROWS), own = first + LOCAL - leader, slots[ITEMS];
    UNROLL for (int row = 0; row < ROWS; row++) tile[own + uint(row) * members] = 0u;
    UNROLL for (int i = 0; i < ITEMS; i++) {
        uint digit = tags[i] >> (TAG_BITS + bit), at = own + (digit & 7u) * members;
        slots[i] = tile[at];
        tile[at] = slots[i] + (1u << (digit & 8u) * 2u);
    }
    SHARED_BARRIER();

    uint sums[ROWS], sum = 0u;
    UNROLL for (int i = 0; i < ROWS; i++) {
        sums[i] = sum;
        sum += tile[LOCAL * uint(ROWS) + uint(i)];
    }
    uint before = sum_before(sum);
    UNROLL for (int i = 0; i < ROWS; i++) tile[LOCAL * uint(ROWS) + uint(i)] = before + sums[i];
    SHARED_BARRIER();

    // A low digit also follows the earlier teams' high ones, and a high digit all the low ones up
    // to the end of its team.
    uint other_halves = tile[first] >> 16 | tile[first + 8u * members] << 16;
    UNROLL for (int i = 0; i < ITEMS; i++) {
        uint digit = tags[i] >> (TAG_BITS + bit), at = own + (digit & 7u) * members;
        slots[i] = (slots[i] + tile[at] + other_halves) >> (digit & 8u) * 2u & LOW;
    }
    move_tags(slots);
}

// Elements pass through shared memory, so that neighbouring invocations both load and store
// neighbouring ones.
void store_elements() {
    UNROLL for (int i = 0; i < ITEMS; i++) tile[blocked(i)] = tags[i];
    SHARED_BARRIER();
    UNROLL for (int i = 0; i < ITEMS; i++) tags[i] = tile[striped(i)];
#if DEST_VALUES
    UNROLL for (int word = 0; word < WORDS; word++) {
        forget_slots();
        SHARED_BARRIER();
        UNROLL for (int i = 0; i < ITEMS; i++) {
            tile[striped(i)] = load_value(source_of(striped(i)), word);
        }
        SHARED_BARRIER();
        forget_slots();
        UNROLL for (int i = 0; i < ITEMS; i++) {
            Place place = dest_of(striped(i), tags[i]);
            if (is_in_dest(place)) store_value(place, word, tile[tags[i] & LOW]);
        }
    }
#endif
#if DEST_INDICES
#if SOURCE_INDICES
    forget_slots();
    SHARED_BARRIER();
    UNROLL for (int i = 0; i < ITEMS; i++) tile[striped(i)] = load_index(source_of(striped(i)));
    SHARED_BARRIER();
#endif
    forget_slots();
    UNROLL for (int i = 0; i < ITEMS; i++) {
        Place place = dest_of(striped(i), tags[i]);
        uint from = tags[i] & LOW;
        uint index = SOURCE_INDICES > 0 ? tile[from] : load_index(source_of(from));
        if (is_in_dest(place)) store_index(place, index);
    }
#endif
}
