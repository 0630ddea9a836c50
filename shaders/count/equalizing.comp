#version 310 es
// A workgroup turns a tile's histogram into the table that equalises it, with OpenCV's roundings.
// An invocation has four bins, whose entries are a word of the table.
#include "common.glsl"
#include "expr.glsl"
#include "../ops/rounding.glsl"

const uint GROUP = 64u;

layout(local_size_x = 64) in;

// Each vector is two int64 counts.
INPUT(0) Counts { uvec4 data[]; } counts;
OUTPUT(1) Tables { uint data[]; } tables;

PARAMETERS {
    uint first_group;
    uint first_table;
    // The pixels of a tile.
    uint area;
    // In bytes.
    uint clip_limit_start;
} p;

#define Term uint
#include "prefix_sum.glsl"

uvec4 running_sums(uvec4 bins, out uint total) {
    uvec4 own = bins + uvec4(0u, bins.xyz);
    own.zw += own.xy;
    Sums sums = prefix_sum(own.w);
    total = sums.total;
    return sums.earlier + own;
}

// Each part as a share of the whole, from 0 to 255.
uvec4 levels(uvec4 parts, uint whole) {
    vec4 floats = vec4(nearest_float(parts.x), nearest_float(parts.y),
                       nearest_float(parts.z), nearest_float(parts.w));
    float scale = divide_exactly(255.0, nearest_float(max(whole, 1u)));
    return min(uvec4(roundEven(floats * scale)), 255u);
}

#ifdef CLIP_DTYPE
INPUT(2) ClipLimit { uint data[]; } clip_limit;

// The whole part of `clip_limit * area / 256` as float64 gives it, and at least 1.
uint highest_count() {
    NormalForm limit = normal_form(CLIP_DTYPE, CLIP_ELEMENT(clip_limit.data, p.clip_limit_start));
    int area_exponent = findMSB(p.area);
    uint area = p.area << (31 - area_exponent), top, middle, from_low, unused, carry;
    umulExtended(limit.high, area, top, middle);
    umulExtended(limit.low, area, from_low, unused);
    middle = uaddCarry(middle, from_low, carry);
    top += carry;
    // Rounding the 95 or 96 bits to 53 may carry into the whole part.
    top += uint(middle > ~(512u << (top >> 31)));
    int shift = 38 - limit.exponent - area_exponent;
    uint count = max(shift < 32 ? top >> (shift & 31) : 0u, 1u);
    bool is_positive = !any(bvec3(limit.is_negative, limit.high == 0u, limit.is_nan));
    return is_positive && limit.is_finite && shift >= 0 ? count : p.area;
}

// What is cut off is shared among all the bins, and the remainder among evenly spaced ones.
uvec4 entries_of(uvec4 values, uvec4 bins) {
    uint kept;
    uvec4 sums = running_sums(min(bins, highest_count()), kept);
    uint excess = p.area - kept, remainder = excess & 255u, spacing = 256u / max(remainder, 1u);
    sums += (values + 1u) * (excess >> 8) + min(values / spacing + 1u, remainder);
    return levels(sums, p.area);
}
#else
shared uint darkest_count;

// The lowest value that is present becomes 0, unless it is the only one.
uvec4 entries_of(uvec4 values, uvec4 bins) {
    uint total;
    uvec4 sums = running_sums(bins, total);
    if (sums.x == bins.x && sums.w > 0u) {
        uvec4 less_one = sums - 1u;
        darkest_count = min(min(less_one.x, less_one.y), min(less_one.z, less_one.w)) + 1u;
    }
    SHARED_BARRIER();
    uint darkest = darkest_count;
    return darkest == total ? values : levels(max(sums, darkest) - darkest, total - darkest);
}
#endif

void main() {
    uint word = GROUP_INDEX * GROUP + gl_LocalInvocationID.x;
    uvec4 bins = uvec4(counts.data[2u * word].xz, counts.data[2u * word + 1u].xz);
    uvec4 entries = entries_of(4u * gl_LocalInvocationID.x + uvec4(0u, 1u, 2u, 3u), bins);
    entries <<= uvec4(0u, 8u, 16u, 24u);
    tables.data[p.first_table * GROUP + word] = entries.x | entries.y | entries.z | entries.w;
}
