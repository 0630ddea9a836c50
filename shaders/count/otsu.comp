#version 310 es
// Otsu's threshold from a histogram, in integers. A workgroup takes a slice of 256 bins, two to an
// invocation. One slice needs one launch. For 256 of them, a first launch adds up each, a second
// finds the best split in each, and in a third one workgroup chooses among those.
#include "common.glsl"
#include "bytes.glsl"
#include "loops.glsl"
#include "numbers.glsl"

#define FITS_64_BITS 0
#include "../ops/sums/int128.glsl"

#define WHOLE 0
#define ADDING 1
#define SEARCHING 2
#define CHOOSING 3

const uint GROUP = 128u;

layout(local_size_x = 128) in;

// Each vector is two int64 counts, or when CHOOSING a slice's best split.
INPUT(0) Source { uvec4 data[]; } source;
#if STAGE == WHOLE || STAGE == CHOOSING
OUTPUT(1) Threshold { uint data[]; } threshold;
#else
OUTPUT(1) Slices { uvec4 data[]; } slices;
#endif
#if STAGE == SEARCHING || STAGE == CHOOSING
INPUT(2) SliceSums { uvec4 data[]; } slice_sums;
#endif

PARAMETERS {
    uint first_group;
    uint first_slice;
    // The threshold's first byte, and ones in its bits.
    uint dest_start;
    uint dest_mask;
} p;

// A count of elements, and the sum of their values in three digits of base 2^16. Each bin adds less
// than the base to a digit, so carries can wait.
#define Term uvec4
#define WIDE_TERMS
#include "prefix_sum.glsl"

Term term_of(uint value, uint count) {
    uint high, low;
    umulExtended(value, count, high, low);
    return Term(count, low & 0xffffu, low >> 16, high);
}

// The count, and the sum in two words.
uvec3 carried(Term term) {
    uint carry, low = uaddCarry(term.y, term.z << 16, carry);
    return uvec3(term.x, low, term.w + (term.z >> 16) + carry);
}

// A split is `carried` of the elements up to a threshold, and then that threshold.
#define Split uvec4

// As in OpenCV, one that leaves less than 2^-23 of the elements on a side separates nothing.
Split split_at(uint value, Term below, uint count) {
    bool is_lopsided = min(below.x, count - below.x) <= (count - 1u) >> 23;
    return Split(is_lopsided ? uvec3(0u) : carried(below), value);
}

struct Product {
    uvec4 low, high;
};

// Compilers would interleave the rows, and then take long to find registers for them all.
#if FEW_REGISTERS
#define FOR_EACH_ROW FOR_ROLLED
#else
#define FOR_EACH_ROW FOR_UNROLLED
#endif

Product product_of(uvec4 a, uvec4 b) {
    Product product = Product(uvec4(0u), uvec4(0u));
    FOR_EACH_ROW(i, 4) {
        uint carry = 0u, overflow = 0u;
        uvec4 row;
        FOR_UNROLLED(j, 4) {
            uint word = multiply_with_carry(a[j], b[i], carry);
            row[j] = add_with_carry(word, product.high[j], overflow);
        }
        product = Product(uvec4(product.low.yzw, row.x), uvec4(row.yzw, carry + overflow));
    }
    return product;
}

// If n of N elements lie below, with a sum s of S, the variance between the classes goes with
// (S n - s N)^2 / (n (N - n)). This is one split's numerator times the other's denominator.
Product merit(Split split, Split other, uvec3 whole) {
    uvec4 gap = wide_subtract(wide_multiply(uvec4(whole.yz, 0u, 0u), split.x),
                              wide_multiply(uvec4(split.yz, 0u, 0u), whole.x));
    uvec2 sizes = max(uvec2(other.x, whole.x - other.x), 1u);
    return product_of(wide_multiply(gap, sizes.x), wide_multiply(gap, sizes.y));
}

bool exceeds(Product a, Product b, bool if_equal) {
    bool is_more = if_equal;
    FOR_UNROLLED(i, 4) is_more = mix(a.low[i] > b.low[i], is_more, a.low[i] == b.low[i]);
    FOR_UNROLLED(i, 4) is_more = mix(a.high[i] > b.high[i], is_more, a.high[i] == b.high[i]);
    return is_more;
}

// With more, a workgroup would take over 8 KiB of shared memory.
const uint MOST_PAIRS = 48u;
shared Split splits[2u * GROUP];
shared Product rivals[MOST_PAIRS];

// In each round the last splits meet in pairs, with an invocation for each merit. Of equals, the
// lower threshold wins. Only the first invocation gets the best.
Split best_of(Split first, Split second, uvec3 whole) {
    uint lane = gl_LocalInvocationID.x;
    splits[lane] = first;
    splits[lane + GROUP] = second;
    for (uint count = 2u * GROUP + gl_WorkGroupID.y; count > 1u;) {
        uint pairs = min(count / 2u, MOST_PAIRS), seat = min(lane, 2u * pairs - 1u);
        uint own = count - 2u * pairs + seat, rival = seat < pairs ? own + pairs : own - pairs;
        SHARED_BARRIER();
        Product own_merit = merit(splits[own], splits[rival], whole);
        if (lane - pairs < pairs) rivals[lane - pairs] = own_merit;
        SHARED_BARRIER();
        if (lane < pairs && exceeds(rivals[lane], own_merit, splits[rival].w < splits[own].w)) {
            splits[own] = splits[rival];
        }
        count -= pairs;
    }
    return splits[lane];
}

void main() {
    uint lane = gl_LocalInvocationID.x, slice = p.first_slice + GROUP_INDEX;
#if STAGE == SEARCHING || STAGE == CHOOSING
    Term pair[2] = Term[2](slice_sums.data[lane], slice_sums.data[lane + GROUP]);
    Term total = prefix_sum(pair[0] + pair[1]).total;
#endif

#if STAGE == CHOOSING
    Split best = best_of(source.data[lane], source.data[lane + GROUP], carried(total));
#else
    uint value = 2u * (slice * GROUP + lane);
    uvec4 counts = source.data[GROUP_INDEX * GROUP + lane];
    Term first = term_of(value, counts.x), both = first + term_of(value + 1u, counts.z);
    Sums sums = prefix_sum(both);
#endif

#if STAGE == WHOLE
    Term total = sums.total;
#elif STAGE == SEARCHING
    Term before = pair[0] * uint(lane < slice) + pair[1] * uint(lane + GROUP < slice);
    sums.earlier += prefix_sum(before).total;
#endif
#if STAGE == WHOLE || STAGE == SEARCHING
    Split best = best_of(split_at(value, sums.earlier + first, total.x),
                         split_at(value + 1u, sums.earlier + both, total.x), carried(total));
#endif

    if (lane == 0u) {
#if STAGE == ADDING
        slices.data[slice] = sums.total;
#elif STAGE == SEARCHING
        slices.data[slice] = best;
#else
        uint shift = 8u * (p.dest_start & 3u);
        MERGE_WORD(threshold.data[p.dest_start >> 2], best.w << shift, p.dest_mask << shift)
#endif
    }
}
