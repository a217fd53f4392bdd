// ARM64's 8-bit matrix product: Apple from the M2, Snapdragon X, and Graviton from 3.
#pragma once

#include "quarters.h"

enum { TILE_ROWS = 4, TILE_VECTORS = 3, WEIGHT_OFFSET = 0 };
enum { SPARSE_COST = 11, GATHER_COST = 34 };

INLINE Quarter dot_quarter(Quarter sums, Quarter inputs, Quarter weights) {
    return (Quarter)vusdotq_s32((int32x4_t)sums, (uint8x16_t)inputs, (int8x16_t)weights);
}

INLINE Words dot(Words sums, uint32_t inputs, Words weights) {
    return dot_by_quarters(dot_quarter, sums, vdupq_n_u32(in_first_lane(inputs)[0]), weights);
}

// Two rows of eight inputs, times two columns of eight weights. The upper row's two sums are first.
INLINE Quarter dot_square(Quarter sums, Quarter inputs, Quarter weights) {
    return (Quarter)vusmmlaq_s32((int32x4_t)sums, (uint8x16_t)inputs, (int8x16_t)weights);
}

// A column's eight weights are those of the two even steps, or of the two odd ones. The left eight
// columns fill one vector, and the right eight the next.
INLINE void arrange(Words steps[4]) {
    Words was[] = {steps[0], steps[1], steps[2], steps[3]};
    UNROLLED for (int odd = 0; odd < 2; odd++) {
        Words a = was[odd], b = was[odd + 2], *both = steps + 2 * odd;
        both[0] =
            __builtin_shufflevector(a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
        both[1] = __builtin_shufflevector(a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14,
                                          30, 15, 31);
    }
}

// Two rows share two vectors of sums: the left columns' and the right ones'.
INLINE void add_steps(Words *sums, const uint8_t *bytes, int64_t row_bytes, const Words *weights) {
    Quarter inputs[TALL_ROWS];
    load_inputs(bytes, row_bytes, inputs);
    UNROLLED for (int n = 0; n < 4; n++) {
        UNROLLED for (int r = 0; r < TALL_ROWS; r += 2) {
            Quarter both =
                n < 2 ? vuzp1q_u32(inputs[r], inputs[r + 1]) : vuzp2q_u32(inputs[r], inputs[r + 1]);
            sums[r + n % 2] = dot_by_quarters(dot_square, sums[r + n % 2], both, weights[n]);
        }
    }
}

INLINE Words sums_of_row(const Words *sums, int row) {
    typedef uint64_t Pairs __attribute__((vector_size(sizeof(Words))));
    Pairs left = (Pairs)sums[row & ~1], right = (Pairs)sums[row | 1];
    return (Words)(row % 2 ? __builtin_shufflevector(left, right, 1, 3, 5, 7, 9, 11, 13, 15)
                           : __builtin_shufflevector(left, right, 0, 2, 4, 6, 8, 10, 12, 14));
}
