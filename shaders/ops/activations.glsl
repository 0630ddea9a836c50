// Each activation is a function of x, and of the constants that its formula has.
// Of a driver's transcendental functions only exp is trusted, and only where it cannot overflow.
// The caller deals with NaN. Choices use mix, since `?:` around arithmetic becomes a slow branch.
#ifndef ACTIVATIONS_GLSL
#define ACTIVATIONS_GLSL

// exp(-|x|)
float decay(float x) {
    return exp(-min(abs(x), 128.0));
}

// 1 - exp(-|x|), which near 0 would cancel.
float rise(float x) {
    float t = min(abs(x), 1.0);
    float tail = 1.0 / 24.0 - t * (1.0 / 120.0 - t * (1.0 / 720.0 - t * (1.0 / 5040.0)));
    return mix(1.0 - decay(x), t - t * t * (0.5 - t * (1.0 / 6.0 - t * tail)), t < 0.375);
}

// log(1 + x) for x from 0 to 1, by the series of 2 atanh(x / (2 + x)).
float log_one_plus(float x) {
    float s = x / (2.0 + x), t = s * s;
    float tail = 1.0 / 7.0 + t * (1.0 / 9.0 + t * (1.0 / 11.0 + t * (1.0 / 13.0)));
    return 2.0 * s * (1.0 + t * (1.0 / 3.0 + t * (1.0 / 5.0 + t * tail)));
}

// The normal distribution above t, for t from 0 to 14, where it underflows. The polynomial is a
// minimax fit to its base-2 logarithm up to 6, weighted by the effect on gelu.
float normal_tail(float t) {
    float high = -5.14667187e-4 + t * (-4.1405227e-5 + t * (1.11534508e-5 - t * 6.50085707e-7));
    float low = -0.459070913 + t * (-0.0528913508 + t * (7.59577614e-3 + t * high));
    return exp2(-1.0 + t * (-1.15112114 + t * low));
}

float activate_identity(float x) {
    return x;
}

float activate_linear(float x, float a, float b) {
    return a * x + b;
}

float activate_abs(float x) {
    return abs(x);
}

float activate_square(float x) {
    return x * x;
}

float activate_sqrt(float x) {
    return mix(sqrt(abs(x)), uintBitsToFloat(0x7fc00000u), x < 0.0);
}

float activate_relu(float x) {
    // Taken as integers, no subnormal is flushed.
    return intBitsToFloat(max(floatBitsToInt(x), 0));
}

float activate_bounded_relu(float x, float a) {
    return min(a, max(x, 0.0));
}

float activate_lu_bounded_relu(float x, float a, float b) {
    return min(a, max(x, b));
}

float activate_leaky_relu(float x, float a) {
    return mix(a * x, x, x > 0.0);
}

float activate_soft_relu(float x) {
    return max(x, 0.0) + log_one_plus(decay(x));
}

float activate_elu(float x, float a) {
    return mix(-a * rise(x), x, x > 0.0);
}

float activate_logistic(float x) {
    float small = decay(x);
    return (x < 0.0 ? small : 1.0) / (1.0 + small);
}

float activate_tanh(float x, float a, float b) {
    float risen = rise(2.0 * b * x);
    return mix(a, -a, floatBitsToInt(b * x) < 0) * (risen / (2.0 - risen));
}

float activate_swish(float x, float a) {
    return x * activate_logistic(a * x);
}

float activate_hard_swish(float x) {
    return mix(max(x, -3.0) * (max(x + 3.0, 0.0) / 6.0), x, x >= 3.0);
}

float activate_gelu(float x) {
    float t = min(abs(x), 14.0);
    return max(x, 0.0) - t * normal_tail(t);
}

#endif
