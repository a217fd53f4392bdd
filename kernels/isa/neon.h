// ARM64's dot product: Apple's M1, Graviton 2 and the Raspberry Pi 5.
#pragma once

#include "quarters.h"

// Both factors must be unsigned, so weights are raised by 128.
enum { TILE_ROWS = 4, TILE_VECTORS = 3, WEIGHT_OFFSET = 128 };
enum { SPARSE_COST = 10, GATHER_COST = 24 };

INLINE Quarter dot_quarter(Quarter sums, Quarter inputs, Quarter weights) {
    return vdotq_u32(sums, (uint8x16_t)weights, (uint8x16_t)inputs);
}

INLINE Words dot(Words sums, uint32_t inputs, Words weights) {
    return dot_by_quarters(dot_quarter, sums, vdupq_n_u32(in_first_lane(inputs)[0]), weights);
}

INLINE void arrange(Words steps[4]) {
    (void)steps;
}

INLINE void add_steps(Words *sums, const uint8_t *bytes, int64_t row_bytes, const Words *weights) {
    Quarter inputs[TALL_ROWS];
    load_inputs(bytes, row_bytes, inputs);
    UNROLLED for (int step = 0; step < 4; step++) {
        UNROLLED for (int r = 0; r < TALL_ROWS; r++) {
            Quarter four = vdupq_n_u32(inputs[r][step]);
            sums[r] = dot_by_quarters(dot_quarter, sums[r], four, weights[step]);
        }
    }
}

INLINE Words sums_of_row(const Words *sums, int row) {
    return sums[row];
}
