// What the two attention operators share.
#pragma once

#include "../operator.h"
#include "../vectors.h"

// Nearly every model has one of these sizes, so the function is compiled with each as a constant.
#define WITH_HEAD_SIZE(size, function, ...)                                                        \
    (size == 32   ? function(__VA_ARGS__, 32)                                                      \
     : size == 48 ? function(__VA_ARGS__, 48)                                                      \
     : size == 64 ? function(__VA_ARGS__, 64)                                                      \
                  : function(__VA_ARGS__, size))

// A distance bias is [2 * reach + 1, heads], by the query's position less the key's.
INLINE bool is_distance_bias(Tensor bias, int64_t heads) {
    return !bias.given || (IS(bias, ANY_SIZE, heads) && bias.shape[0] % 2);
}

INLINE int64_t bias_line_size(int64_t length) {
    return 2 * length + LANES;
}

// Fill a line, in which query q of `length` finds its keys' biases from place length - 1 - q on.
INLINE void fill_bias_line(Tensor bias, int64_t head, int64_t length, float *line) {
    memset(line, 0, bias_line_size(length) * sizeof(float));
    if (!bias.given) return;
    int64_t reach = bias.shape[0] / 2;
    for (int64_t place = 0; place < 2 * length - 1; place++) {
        int64_t distance = MAX(-reach, MIN(length - 1 - place, reach));
        line[place] = ((const float *)bias.data)[(distance + reach) * bias.shape[1] + head];
    }
}

// Turn `keys` scores, padded to whole vectors, into weights. Returns what makes them sum to 1.
INLINE float softmax(float *scores, int64_t keys, float scale, const float *biases) {
    Floats peaks = -INFINITY, sums = 0;
    for (int64_t at = 0; at < keys; at += LANES) {
        Floats biased = first(load(scores + at) * scale + load(biases + at), keys - at, -INFINITY);
        store(scores + at, biased);
        peaks = larger(biased, peaks);
    }
    float peak = reduce(larger, peaks);
    for (int64_t at = 0; at < keys; at += LANES) {
        Floats weights = exponential(load(scores + at) - peak);
        store(scores + at, weights);
        sums += weights;
    }
    return 1 / reduce(add, sums);
}
