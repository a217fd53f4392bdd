// ARM64's dot product: Apple Silicon, Snapdragon, Graviton 2 and the Raspberry Pi 5.
#pragma once

#include "../vectors.h"

#include <arm_neon.h>

// Both factors must be unsigned, so weights are raised by 128.
enum { TILE_ROWS = 5, TILE_VECTORS = 5, WEIGHT_OFFSET = 128, SPARSE_COST = 12 };

INLINE Words dot(Words sums, uint32_t inputs, Words weights) {
    union {
        Words whole;
        uint32x4_t quarters[4];
    } result = {sums}, raised = {weights ^ 0x80808080};
    uint8x16_t repeated = (uint8x16_t)vdupq_n_u32(inputs);
    UNROLLED for (int n = 0; n < 4; n++) {
        result.quarters[n] =
            vdotq_u32(result.quarters[n], repeated, (uint8x16_t)raised.quarters[n]);
    }
    return result.whole;
}
