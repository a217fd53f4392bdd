// Find the columns of a row's greatest logits, without sorting it.
//
// Columns are dealt into buckets. The greatest logits lie in the buckets with the greatest peaks,
// so one pass over the row leaves little to look at.
#pragma once

#include "../vectors.h"

enum { FEWEST_PEAK_VECTORS = 33 };

typedef int16_t Keys __attribute__((vector_size(2 * LANES), aligned(2)));

// An odd number keeps a bucket's logits from competing for one place in the cache.
INLINE int64_t peak_vectors(int64_t columns, int64_t wanted) {
    return MIN(MAX(FEWEST_PEAK_VECTORS, wanted) | 1, divide_up(columns, LANES));
}

// For the peaks and their keys.
INLINE int64_t choosing_bytes(int64_t columns, int64_t wanted) {
    return 2 * peak_vectors(columns, wanted) * sizeof(Floats);
}

// The high halves of floats, as integers in the same order.
INLINE Keys keys_of(Floats x) {
    return __builtin_convertvector(((Ints)x ^ ((Ints)x >> 31 & INT32_MAX)) >> 16, Keys);
}

// The `wanted`th greatest of the peaks, or under 1% less, found by halving.
INLINE float least_wanted(const Floats *peaks, int64_t vectors, int64_t wanted, Keys *keys) {
    for (int64_t n = 0; n < vectors; n++)
        keys[n] = keys_of(peaks[n]);
    int32_t key = INT16_MIN;
    for (int32_t half = 1 << 15; half; half /= 2) {
        int64_t total = 0;
        for (int64_t start = 0; start < vectors; start += INT16_MAX / LANES) {
            Keys reached = {0};
            for (int64_t n = start; n < MIN(vectors, start + INT16_MAX / LANES); n++)
                reached -= keys[n] > (int16_t)(key + half - 1);
            total += __builtin_reduce_add(reached);
        }
        if (total >= wanted) key += half;
    }
    int32_t bits = key * 65536 ^ (key < 0 ? INT32_MAX : 0);
    float least;
    memcpy(&least, &bits, sizeof least);
    return least == least ? least : -INFINITY;
}

// The columns of the `wanted` greatest logits, and of a few more. Returns how many.
INLINE int64_t choose(const float *logits, int64_t columns, int64_t wanted, void *memory,
                      int32_t *chosen) {
    int64_t vectors = peak_vectors(columns, wanted), buckets = vectors * LANES;
    Floats *peaks = memory;
    for (int64_t n = 0; n < vectors; n++) {
        Floats peak = -INFINITY;
        int64_t at = n * LANES;
        for (; at + LANES <= columns; at += buckets)
            peak = larger(load(logits + at), peak);
        if (at < columns)
            peak =
                larger(first(load_some(logits + at, columns - at), columns - at, -INFINITY), peak);
        peaks[n] = peak;
    }
    float least = least_wanted(peaks, vectors, wanted, (Keys *)(peaks + vectors));
    int64_t found = 0;
    for (int64_t start = 0; start < vectors; start += 4) {
        uint64_t good = 0;
        for (int64_t n = 0; n < MIN(4, vectors - start); n++)
            good |= bits_of(peaks[start + n] >= least) << n * LANES;
        EACH_BIT(bucket, good) {
            for (int64_t column = start * LANES + bucket; column < columns;
                 column += 64 * buckets) {
                uint64_t reached = 0, bit = 1;
                for (int64_t at = column; bit && at < columns; at += buckets, bit <<= 1)
                    reached |= logits[at] >= least ? bit : 0;
                EACH_BIT(n, reached) chosen[found++] = column + n * buckets;
            }
        }
    }
    return found;
}
