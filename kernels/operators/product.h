// Rows of bytes times a block of 64 columns of weights. Nearly all of a model's time goes here.
//
// Weights lie in panels of 16 columns, each [steps, 16, 4]: a step is four bytes of each column,
// which is what `dot` takes. A byte is one signed weight, or two 4-bit weights that are each 8 too
// high, the first in its low half.
#pragma once

#include "../operator.h"
#include "../vectors.h"

enum { PANELS = 4, BLOCK = PANELS * LANES, STEP_BYTES = 4 * LANES };

// An input's value is (its byte - zero) * scale.
typedef struct {
    float scale, zero;
} Grid;

// The greatest squared norms of a short run and of a long one, in eighths; see runs.h.
typedef int16_t Norms __attribute__((vector_size(4)));

typedef struct {
    int64_t rows, columns;
    int64_t groups, group_steps; // inputs that share a weight scale, in steps of four
    int64_t row_bytes;
    uint8_t *bytes;   // [rows, row_bytes]
    Grid *grids;      // [rows]
    Norms *norms;     // [rows]
    uint32_t *starts; // [rows, groups]: what a sum starts from, to undo the weights' offset
    const float *bias, *residual;
    float *result; // [rows, columns]
} Product;

typedef struct {
    int64_t column; // its first
    const uint8_t *weights;
    int64_t panel_bytes;
    const float *scales;  // [groups + 1, 64]: the last row is each column's sum of weights
    const uint8_t *ahead; // weights to fetch meanwhile, from here on
} Block;

// Signed weights as `dot` takes them. 4-bit weights need no raising, since they are unsigned.
INLINE Words raised(Words bytes) {
    return bytes ^ WEIGHT_OFFSET * 0x01010101u;
}

INLINE Words low_nibbles(Words bytes) {
    return bytes & 0x0f0f0f0f;
}

INLINE Words high_nibbles(Words bytes) {
#ifdef __aarch64__ // which can shift each byte, and so needs no mask
    return (Words)((uint8_t __attribute__((vector_size(sizeof bytes))))bytes >> 4);
#else
    return bytes >> 4 & 0x0f0f0f0f;
#endif
}

// Scale a row's `panels` vectors of totals, add the bias and the residual, and store them.
INLINE void finish(const Product product, int64_t row, int64_t column, const Floats *totals,
                   const float *weight_sums, const int panels, const bool whole) {
    Grid grid = product.grids[row];
    UNROLLED for (int p = 0; p < panels; p++, column += LANES) {
        int64_t left = whole ? LANES : product.columns - column,
                at = row * product.columns + column;
        if (left <= 0) return;
        Floats total = (totals[p] - grid.zero * load(weight_sums + p * LANES)) * grid.scale;
        if (product.bias) total += load_some(product.bias + column, left);
        if (product.residual) total += load_some(product.residual + at, left);
        store_some(product.result + at, total, left);
    }
}

// One tile: `rows` by `panels`, which like `nibbles` are constants, so that sums stay in registers.
INLINE void multiply_tile(const Product *product, Block *block, int64_t row, int64_t panel,
                          const int rows, const int panels, const bool nibbles) {
    const int halves = nibbles ? 2 : 1;
    const int64_t row_bytes = product->row_bytes, panel_bytes = block->panel_bytes;
    const uint8_t *inputs = product->bytes + row * row_bytes;
    const uint8_t *weights = block->weights + panel * panel_bytes, *ahead = block->ahead;
    const float *scales = block->scales + panel * LANES;
    const int64_t column = block->column + panel * LANES;
    UNROLLED for (int r = 0; r < rows; r++) {
        UNROLLED for (int p = 0; p < panels; p++) {
            int64_t at = ((row + r) * product->columns + column + p * LANES) * sizeof(float);
            prefetch(product->result, at);
            if (product->residual) prefetch(product->residual, at);
        }
    }
    _Alignas(CACHE_LINE) Floats memory[TILE_ROWS][PANELS], (*totals)[PANELS] = memory;
    __asm__("" : "+r"(totals)); // or the compiler keeps a second copy, though no register is free
    for (int64_t group = 0; group < product->groups; group++, scales += BLOCK) {
        Words sums[TILE_ROWS][PANELS];
        UNROLLED for (int r = 0; r < rows; r++) {
            uint32_t start = product->starts[(row + r) * product->groups + group];
            UNROLLED for (int p = 0; p < panels; p++) sums[r][p] = (Words){0} + start;
        }
        _Pragma("nounroll") for (int64_t step = product->group_steps; step > 0; step -= halves) {
            // A tall tile takes long enough that one line a step keeps ahead of the next block.
            UNROLLED for (int p = 0; p < (rows == TILE_ROWS ? 1 : panels); p++) {
                prefetch(ahead, 0);
                ahead = (const uint8_t *)((uintptr_t)ahead + CACHE_LINE);
            }
            UNROLLED for (int half = 0; half < halves; half++, inputs += 4) {
                Words loaded[PANELS];
                UNROLLED for (int p = 0; p < panels; p++) {
                    Words bytes = load_words(weights + p * panel_bytes);
                    loaded[p] = !nibbles ? raised(bytes)
                                : half   ? high_nibbles(bytes)
                                         : low_nibbles(bytes);
                }
                UNROLLED for (int r = 0; r < rows; r++) {
                    uint32_t four;
                    memcpy(&four, inputs + r * row_bytes, sizeof four);
                    UNROLLED for (int p = 0; p < panels; p++) {
                        sums[r][p] = dot(sums[r][p], four, loaded[p]);
                    }
                }
            }
            weights += STEP_BYTES;
        }
        UNROLLED for (int p = 0; p < panels; p++) {
            Floats scale = load(scales + p * LANES);
            UNROLLED for (int r = 0; r < rows; r++) {
                Floats part = __builtin_convertvector((Ints)sums[r][p], Floats) * scale;
                totals[r][p] = group ? totals[r][p] + part : part;
            }
        }
    }
    block->ahead = ahead;
    const Product copy = *product; // which no store can change, so it stays in registers
    if (column + panels * LANES <= copy.columns)
        for (int r = 0; r < rows; r++)
            finish(copy, row + r, column, totals[r], scales, panels, true);
    else
        for (int r = 0; r < rows; r++)
            finish(copy, row + r, column, totals[r], scales, panels, false);
}

INLINE void multiply_rows(const Product *product, Block *block, int64_t row, const int rows,
                          const bool nibbles) {
    if (rows > TILE_ROWS) return;
    const int panels = 4 * rows <= TILE_VECTORS ? 4 : 2 * rows <= TILE_VECTORS ? 2 : 1;
    _Pragma("nounroll") for (int64_t panel = 0; panel < PANELS; panel += panels)
        multiply_tile(product, block, row, panel, rows, panels, nibbles);
}

// Each case is compiled with its own number of rows.
INLINE void multiply_block(const Product *product, Block block, const bool nibbles) {
    for (int64_t row = 0, rows; row < product->rows; row += rows) {
        int64_t left = product->rows - row; // the last two tiles share: 4 and 3 beat 6 and 1
        rows = left <= TILE_ROWS ? left : left < 2 * TILE_ROWS ? (left + 1) / 2 : TILE_ROWS;
        // clang-format off
        switch (rows) {
        case 1: multiply_rows(product, &block, row, 1, nibbles); break;
        case 2: multiply_rows(product, &block, row, 2, nibbles); break;
        case 3: multiply_rows(product, &block, row, 3, nibbles); break;
        case 4: multiply_rows(product, &block, row, 4, nibbles); break;
        case 5: multiply_rows(product, &block, row, 5, nibbles); break;
        case 6: multiply_rows(product, &block, row, 6, nibbles); break;
        }
        // clang-format on
    }
}

static void multiply_bytes(const Product *product, Block block) {
    multiply_block(product, block, false);
}

static void multiply_nibbles(const Product *product, Block block) {
    multiply_block(product, block, true);
}
