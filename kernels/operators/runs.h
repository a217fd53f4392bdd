// The same product for a sketch's 4-bit weights, on processors with no byte dot product.
//
// Those add pairs of products in 16 bits, and pay as much again to widen them. Small weights cannot
// overflow a whole run of steps, so here a run is widened once.
#pragma once

#include "product.h"

#ifdef SUMS_IN_RUNS

enum { RUN = 8 }; // steps, whose sums reach 61,200

INLINE void add_run(Words *sums, const uint8_t *inputs, int64_t row_bytes, const uint8_t *weights,
                    const int rows) {
    Shorts shorts[TILE_ROWS];
    UNROLLED for (int r = 0; r < rows; r++) shorts[r] = (Shorts){0} + INT16_MIN;
    UNROLLED for (int step = 0; step < RUN; step++) {
        Words both = load_words(weights + step / 2 * STEP_BYTES);
        Words loaded = step % 2 ? high_nibbles(both) : low_nibbles(both);
        UNROLLED for (int r = 0; r < rows; r++) {
            uint32_t four;
            memcpy(&four, inputs + r * row_bytes + 4 * step, sizeof four);
            shorts[r] = add_pairs(shorts[r], four, loaded);
        }
    }
    UNROLLED for (int r = 0; r < rows; r++) sums[r] += widen(shorts[r]);
}

INLINE void multiply_run_tile(const Product product, Block block, int64_t row, int64_t panel,
                              const int rows) {
    const int64_t runs = product.group_steps / RUN, column = block.column + panel * LANES;
    const uint8_t *inputs = product.bytes + row * product.row_bytes;
    _Alignas(CACHE_LINE) Words memory[TILE_ROWS], *sums = memory;
    __asm__("" : "+r"(sums)); // the registers are for the 16-bit sums
    UNROLLED for (int r = 0; r < rows; r++) {
        // Both of a column's lanes start each run at the least 16-bit number.
        sums[r] = (Words){0} + (uint32_t)(product.starts[row + r] + 65536 * runs);
    }
    for (int64_t run = 0, at = panel * block.panel_bytes; run < runs; run++, inputs += 4 * RUN) {
        add_run(sums, inputs, product.row_bytes, block.weights + at, rows);
        UNROLLED for (int n = 0; n < RUN / 2; n++, at += STEP_BYTES) prefetch(block.ahead, at);
    }
    const float *scales = block.scales + panel * LANES;
    UNROLLED for (int r = 0; r < rows; r++) {
        Floats total = __builtin_convertvector((Ints)sums[r], Floats) * load(scales);
        finish(product, row + r, column, &total, scales + BLOCK, 1, true);
    }
}

// Returns whether the block was of this kind.
static bool multiply_in_runs(const Product *product, Block block) {
    Product copy = *product;
    if (copy.groups > 1 || copy.group_steps % RUN || block.column + BLOCK > copy.columns ||
        !copy.bias || copy.residual)
        return false;
    int64_t row = 0;
    for (; row + TILE_ROWS <= copy.rows; row += TILE_ROWS)
        for (int64_t panel = 0; panel < PANELS; panel++)
            multiply_run_tile(copy, block, row, panel, TILE_ROWS);
    for (; row < copy.rows; row++)
        for (int64_t panel = 0; panel < PANELS; panel++)
            multiply_run_tile(copy, block, row, panel, 1);
    return true;
}

#else
#define multiply_in_runs(product, block) false
#endif
