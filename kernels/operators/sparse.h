// The same product for rows that are mostly zeros, as a trained model's are after ReLU. It leaves
// out the steps whose four inputs are all 0, so it gives the same bits and reads fewer weights.
#pragma once

#include "product.h"

// A row's list is the steps to take, in order, and then END_OF_STEPS.
enum { END_OF_STEPS = UINT16_MAX };
enum { FETCHING_ROWS = 16 }; // one row in so many also fetches the next block's weights

// Returns how many were listed.
INLINE int64_t list_steps(const uint8_t *bytes, int64_t steps, uint16_t *list) {
    int64_t count = 0;
    for (int64_t step = 0; step < steps; step++) {
        uint32_t four;
        memcpy(&four, bytes + 4 * step, sizeof four);
        list[count] = step;
        count += four != 0;
    }
    list[count] = END_OF_STEPS;
    return count;
}

// One row at a time, since each has its own list. `lists` is [rows, steps + 1].
INLINE void multiply_listed(const Product product, Block block, const uint16_t *lists, int64_t row,
                            const bool fetch, const bool nibbles) {
    const uint16_t *step = lists + row * (product.groups * product.group_steps + 1);
    const uint8_t *inputs = product.bytes + row * product.row_bytes;
    const float *scales = block.scales;
    Floats totals[PANELS] = {0};
    for (int64_t group = 0; group < product.groups; group++, scales += BLOCK) {
        Words sums[PANELS];
        UNROLLED for (int p = 0; p < PANELS; p++) {
            sums[p] = (Words){0} + product.starts[row * product.groups + group];
        }
        for (; *step < (group + 1) * product.group_steps; step++) {
            uint32_t four;
            memcpy(&four, inputs + 4 * *step, sizeof four);
            UNROLLED for (int p = 0; p < PANELS; p++) {
                int64_t at = p * block.panel_bytes + (nibbles ? *step / 2 : *step) * STEP_BYTES;
                if (fetch) prefetch(block.ahead, at);
                Words weights = load_words(block.weights + at);
                weights = nibbles ? low_nibbles(weights >> 4 * (*step % 2)) : raised(weights);
                sums[p] = dot(sums[p], four, weights);
            }
        }
        UNROLLED for (int p = 0; p < PANELS; p++) {
            Floats part = __builtin_convertvector((Ints)sums[p], Floats) * load(scales + p * LANES);
            totals[p] = group ? totals[p] + part : part;
        }
    }
    finish(product, row, block.column, totals, scales, PANELS, false);
}

static void multiply_sparse(const Product *product, Block block, const uint16_t *lists,
                            bool nibbles) {
    const Product copy = *product;
    for (int64_t row = 0; row < copy.rows; row++)
        if (nibbles)
            multiply_listed(copy, block, lists, row, true, true);
        else if (row % FETCHING_ROWS == 0)
            multiply_listed(copy, block, lists, row, true, false);
        else
            multiply_listed(copy, block, lists, row, false, false);
}
