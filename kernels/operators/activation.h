// The feed-forward block's activations.
#pragma once

#include "../operator.h"
#include "../vectors.h"

INLINE Floats times_sigmoid(Floats x, Floats argument) {
    return x / (1.0f + exponential(-argument));
}

// With formula 7.1.26 of Abramowitz and Stegun for erf, which is within 1.5e-7.
INLINE Floats gelu(Floats x) {
    Floats size = larger(-x, x) * 0.70710678f, t = 1.0f / (1.0f + 0.3275911f * size);
    Floats series = ((1.061405429f * t - 1.453152027f) * t + 1.421413741f) * t - 0.284496736f;
    Floats tail = 0.5f * (series * t + 0.254829592f) * t * exponential(-size * size);
    return x * where(x < 0.0f, tail, 1.0f - tail);
}

INLINE Floats activation_of(Activation activation, Floats x) {
    switch (activation) {
    case RELU:
        return larger(0.0f, x);
    case SWISH:
        return times_sigmoid(x, x);
    case GELU:
        return gelu(x);
    case GELU_TANH:
        return times_sigmoid(x, 1.59576912f * (x + 0.044715f * x * x * x));
    default:
        return x;
    }
}

// A gated row has `width` gates, and then as many values.
INLINE void activate(const Settings *settings, const float *row, int64_t width, float *result) {
    Activation activation = settings->activation;
    bool gated = settings->gated;
    for (int64_t at = 0; at < width; at += LANES) {
        int64_t left = width - at;
        Floats active = activation_of(activation, load_some(row + at, left));
        store_some(result + at, gated ? active * load_some(row + width + at, left) : active, left);
    }
}
