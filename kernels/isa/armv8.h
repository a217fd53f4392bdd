// Any ARM64 core, such as those of the Raspberry Pi 3 and 4, which have no dot product.
#pragma once

#include "quarters.h"

// Both factors must be unsigned, so weights are raised by 128.
enum { TILE_ROWS = 4, TILE_VECTORS = 3, WEIGHT_OFFSET = 128 };
enum { SPARSE_COST = 7, GATHER_COST = 14 };

// For each eight columns, their first two weights and then their last two.
INLINE Words in_pairs(Words weights) {
    Quarters step = {weights};
    UNROLLED for (int n = 0; n < 4; n += 2) {
        uint16x8_t left = (uint16x8_t)step.quarters[n], right = (uint16x8_t)step.quarters[n + 1];
        step.quarters[n] = (Quarter)vuzp1q_u16(left, right);
        step.quarters[n + 1] = (Quarter)vuzp2q_u16(left, right);
    }
    return step.whole;
}

// A product has 16 bits, and a pair of them is widened as it is added to its column's sum.
INLINE Words dot_pairs(Words sums, uint32_t inputs, Words pairs) {
    Quarters result = {sums}, factors = {pairs};
    UNROLLED for (int n = 0; n < 4; n++) {
        uint16x8_t two = vdupq_n_u16(((uint16x8_t)in_first_lane(inputs))[n % 2]);
        uint8x16_t a = (uint8x16_t)kept((Quarter)two), b = (uint8x16_t)factors.quarters[n];
        Quarter *eight = result.quarters + (n & ~1);
        eight[0] = vpadalq_u16(eight[0], vmull_u8(vget_low_u8(a), vget_low_u8(b)));
        eight[1] = vpadalq_u16(eight[1], vmull_high_u8(a, b));
    }
    return result.whole;
}

INLINE Words dot(Words sums, uint32_t inputs, Words weights) {
    return dot_pairs(sums, inputs, in_pairs(weights));
}

INLINE void arrange(Words steps[4]) {
    UNROLLED for (int step = 0; step < 4; step++) steps[step] = in_pairs(steps[step]);
}

INLINE void add_steps(Words *sums, const uint8_t *bytes, int64_t row_bytes, const Words *weights) {
    _Pragma("nounroll") for (int step = 0; step < 4; step++) { // or registers run out
        UNROLLED for (int r = 0; r < TALL_ROWS; r++) {
            uint32_t four;
            memcpy(&four, bytes + r * row_bytes + 4 * step, sizeof four);
            sums[r] = dot_pairs(sums[r], four, weights[step]);
        }
    }
}

INLINE Words sums_of_row(const Words *sums, int row) {
    return sums[row];
}
