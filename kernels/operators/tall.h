// The same product for many rows, on ARM64, whose instructions want the weights in other forms.
//
// A panel is copied once into that form, and all rows then pass over the copy. The set supplies:
//
//   arrange      turns four steps, as `dot` takes them, into its form
//   add_steps    adds four steps of TALL_ROWS rows to as many vectors of sums, in any order
//   sums_of_row  finds one row's among them
#pragma once

#include "product.h"

#ifdef TALL_ROWS

enum { ROWS_WORTH_A_COPY = 8 };

INLINE void copy_panel(const uint8_t *weights, int64_t steps, Words *copy, const bool nibbles) {
    for (int64_t step = 0; step < steps; step += 4) {
        Words four[4];
        UNROLLED for (int n = 0; n < 4; n++) {
            Words bytes =
                load_words(weights + (nibbles ? step / 2 + n / 2 : step + n) * STEP_BYTES);
            four[n] = !nibbles ? raised(bytes) : n % 2 ? high_nibbles(bytes) : low_nibbles(bytes);
        }
        arrange(four);
        UNROLLED for (int n = 0; n < 4; n++) copy[step + n] = four[n];
    }
}

INLINE void multiply_tall_tile(const Product product, Block block, const Words *weights,
                               int64_t row, int64_t panel) {
    const uint8_t *bytes = product.bytes + row * product.row_bytes;
    const float *scales = block.scales + panel * LANES;
    // Each tile fetches every fourth line of the next block's panel.
    int64_t ahead = panel * block.panel_bytes + row / TALL_ROWS % 4 * CACHE_LINE;
    _Alignas(CACHE_LINE) Floats memory[TALL_ROWS], *totals = memory;
    __asm__("" : "+r"(totals)); // the registers are for the sums
    for (int64_t group = 0; group < product.groups; group++, scales += BLOCK) {
        Words sums[TALL_ROWS] = {0};
        for (const Words *end = weights + product.group_steps; weights < end; weights += 4) {
            add_steps(sums, bytes, product.row_bytes, weights);
            prefetch(block.ahead, ahead);
            bytes += 4 * 4, ahead += 4 * CACHE_LINE;
        }
        UNROLLED for (int r = 0; r < TALL_ROWS; r++) {
            Words sum = sums_of_row(sums, r) + product.starts[(row + r) * product.groups + group];
            Floats part = __builtin_convertvector((Ints)sum, Floats) * load(scales);
            totals[r] = group ? totals[r] + part : part;
        }
    }
    for (int r = 0; r < TALL_ROWS; r++)
        finish(product, row + r, block.column + panel * LANES, totals + r, scales, 1, false);
}

// Returns whether the block was of this kind.
static bool multiply_tall(Call *call, const Product *product, Block block, bool nibbles) {
    if (product->rows < ROWS_WORTH_A_COPY || product->group_steps % 4) return false;
    const Product all = *product;
    Product first = all; // rows that do not fill a tile
    first.rows %= TALL_ROWS;
    int64_t steps = all.groups * all.group_steps;
    Words *copy = scratch(call, steps * STEP_BYTES);
    for (int64_t panel = 0; copy && panel < PANELS; panel++) {
        const uint8_t *weights = block.weights + panel * block.panel_bytes;
        nibbles ? copy_panel(weights, steps, copy, true) : copy_panel(weights, steps, copy, false);
        for (int64_t row = first.rows; row < all.rows; row += TALL_ROWS)
            multiply_tall_tile(all, block, copy, row, panel);
    }
    free(copy);
    (nibbles ? multiply_nibbles : multiply_bytes)(&first, block);
    return true;
}

#else
#define multiply_tall(call, product, block, nibbles) false
#endif
