// From one pixel's components to another's, each from 0 to 255. All go through RGBA. The host's
// color_steps.py has the weights, and the same arithmetic in NumPy.
#ifndef COLOR_GLSL
#define COLOR_GLSL

// Weights have so many bits after the point.
const int COLOR_WEIGHT_BITS = 20;
const int COLOR_ROUNDING = 1 << (COLOR_WEIGHT_BITS - 1);

ivec4 opaque(ivec3 rgb) {
    return ivec4(rgb, 255);
}

// Indexing a vector with a variable would send it through memory.
int channel_of(ivec4 components, int channel) {
    ivec2 pair = mix(components.zw, components.xy, bvec2(channel < 2));
    return mix(pair.y, pair.x, (channel & 1) == 0);
}

int weighed(ivec3 weights, ivec4 rgba) {
    ivec3 terms = weights * rgba.rgb;
    return (terms.r + terms.g + terms.b + COLOR_ROUNDING) >> COLOR_WEIGHT_BITS;
}

// Luma below `least` counts as that. The `weights` are V's in red, U's and V's in green, and U's
// in blue.
ivec4 rgba_of_yuv(int least, int black, int gain, ivec4 weights, ivec3 yuv) {
    // Pixels that share their chroma share all of this sum.
    ivec4 terms = weights * (yuv.zyzy - 128);
    ivec3 chroma = ivec3(terms.x, terms.y + terms.z, terms.w) + (COLOR_ROUNDING - gain * black);
    return opaque(clamp((gain * max(yuv.x, least) + chroma) >> COLOR_WEIGHT_BITS, 0, 255));
}

ivec4 yuv_of(int black, ivec3 y, ivec3 u, ivec3 v, ivec4 rgba) {
    ivec2 chroma = min(ivec2(weighed(u, rgba), weighed(v, rgba)) + 128, 255);
    return ivec4(weighed(y, rgba) + black, chroma, 0);
}

// The chroma's weights apply to the sum of the two pixels.
ivec4 yuyv_of(int black, ivec3 y, ivec3 u, ivec3 v, ivec4 left, ivec4 right) {
    ivec2 luma = ivec2(weighed(y, left), weighed(y, right)) + black;
    return ivec4(luma, yuv_of(black, y, u, v, left + right).yz).xzyw;
}

ivec4 ycrcb_of(ivec3 weights, ivec2 gains, ivec4 rgba) {
    int y = weighed(weights, rgba);
    ivec2 chroma = (gains * (rgba.rb - y) + COLOR_ROUNDING) >> COLOR_WEIGHT_BITS;
    return ivec4(y, clamp(chroma + 128, 0, 255), 0);
}

// n * scale / d, by way of a rounded factor with 12 bits after the point. If d is 0, so is n.
int scaled_ratio(int n, int scale, int d) {
    int factor = int(uint((scale << 13) + d) / uint(max(2 * d, 1)));
    return (n * factor + 2048) >> 12;
}

// A turn of hue is 180, so each of its six sectors is 30.
ivec4 hsv_of(ivec4 rgba) {
    int r = rgba.r, g = rgba.g, b = rgba.b;
    int value = max(r, max(g, b)), spread = value - min(r, min(g, b));
    int angle = mix(mix(r - g + 4 * spread, b - r + 2 * spread, value == g), g - b, value == r);
    int hue = scaled_ratio(angle, 30, spread);
    return ivec4(mix(hue, hue + 180, hue < 0), scaled_ratio(spread, 255, value), value, 0);
}

ivec4 rgba_of_hsv(ivec4 hsv) {
    ivec3 angles = ivec3((uint(hsv.x) + uvec3(150u, 90u, 30u)) % 180u);
    ivec3 fading = clamp(min(angles, 120 - angles), 0, 30);
    const int WHOLE = 255 * 30;
    return opaque(ivec3(uvec3(hsv.z * (WHOLE - hsv.y * fading) + WHOLE / 2) / uint(WHOLE)));
}

#endif
