// The same product on processors with no byte dot product. Those add pairs of products in 16 bits,
// and pay half as much again to widen them. Here a run of steps is widened once, if it must fit.
//
// 4-bit weights always fit. For int8 weights, a lane starts at -128 times the sum of its weights,
// and so ends as if the inputs were 128 less. By Cauchy and Schwarz, that is at most the norm of
// those inputs times the norm of the weights. Sums may wrap around on the way.
#pragma once

#include "product.h"

#ifdef SUMS_IN_RUNS

enum { SHORT_RUN = 4, LONG_RUN = 8, MOST_RUN_STEPS = 512, ROWS_WORTH_MEASURING = 16 };

// Eighths of squares, in pairs. Eight such sums fit.
INLINE Shorts eighths(Words bytes) {
    return squares(bytes) >> 3;
}

INLINE Norms greatest(Shorts short_runs, Shorts long_runs) {
    return (Norms){__builtin_reduce_max(short_runs), __builtin_reduce_max(long_runs)};
}

INLINE bool fits(int32_t inputs, int32_t weights) {
    return (inputs + LONG_RUN) * (weights + LONG_RUN) < 32500 / 8 * (32500 / 8); // squares are low
}

INLINE bool has_runs(const Product *product) {
    return product->groups == 1 && product->group_steps % LANES == 0 &&
           product->group_steps <= MOST_RUN_STEPS && product->rows >= ROWS_WORTH_MEASURING;
}

// Add to each word the one `n` places before or after it.
#define WITH_NEIGHBOUR(x, n)                                                                       \
    (x + (Shorts)__builtin_shufflevector((Words)x, (Words)x, 0 ^ n, 1 ^ n, 2 ^ n, 3 ^ n, 4 ^ n,    \
                                         5 ^ n, 6 ^ n, 7 ^ n, 8 ^ n, 9 ^ n, 10 ^ n, 11 ^ n,        \
                                         12 ^ n, 13 ^ n, 14 ^ n, 15 ^ n))

INLINE void measure_row(const Product *product, int64_t row) {
    if (!has_runs(product)) return;
    Shorts short_runs = {0}, long_runs = {0};
    for (int64_t at = 0; at < 4 * product->group_steps; at += STEP_BYTES) {
        Shorts ones =
            eighths(load_words(product->bytes + row * product->row_bytes + at) ^ 0x80808080);
        Shorts twos = WITH_NEIGHBOUR(ones, 1), fours = WITH_NEIGHBOUR(twos, 2);
        short_runs = __builtin_elementwise_max(short_runs, fours);
        long_runs = __builtin_elementwise_max(long_runs, WITH_NEIGHBOUR(fours, 4));
    }
    product->norms[row] = greatest(short_runs, long_runs);
}

// What a panel's runs start from, and what undoes that.
typedef struct {
    Shorts short_runs[MOST_RUN_STEPS / SHORT_RUN], long_runs[MOST_RUN_STEPS / LONG_RUN];
    Words undo;
} Starts;

INLINE Norms measure_panel(const uint8_t *weights, int64_t steps, Starts *starts) {
    Shorts short_runs = {0}, long_runs = {0};
    Words undo = {0};
    for (int64_t run = 0; run < steps / LONG_RUN; run++) {
        Shorts sums[2] = {0}, squared[2] = {0};
        UNROLLED for (int step = 0; step < LONG_RUN; step++, weights += STEP_BYTES) {
            Words bytes = load_words(weights);
            sums[step / SHORT_RUN] = add_pairs(sums[step / SHORT_RUN], 0x01010101, bytes);
            squared[step / SHORT_RUN] += eighths(bytes);
        }
        UNROLLED for (int n = 0; n < 2; n++) {
            starts->short_runs[2 * run + n] = -sums[n] << 7;
            short_runs = __builtin_elementwise_max(short_runs, squared[n]);
        }
        starts->long_runs[run] = -(sums[0] + sums[1]) << 7;
        long_runs = __builtin_elementwise_max(long_runs, squared[0] + squared[1]);
        undo += widen(sums[0] + sums[1]);
    }
    starts->undo = undo * 128;
    return greatest(short_runs, long_runs);
}

INLINE void add_run(Words *sums, const uint8_t *inputs, int64_t row_bytes, const uint8_t *weights,
                    Shorts start, const int rows, const int length, const bool nibbles) {
    Shorts shorts[TILE_ROWS];
    UNROLLED for (int r = 0; r < rows; r++) shorts[r] = start;
    UNROLLED for (int step = 0; step < length; step++) {
        Words loaded = load_words(weights + (nibbles ? step / 2 : step) * STEP_BYTES);
        if (nibbles) loaded = step % 2 ? high_nibbles(loaded) : low_nibbles(loaded);
        UNROLLED for (int r = 0; r < rows; r++) {
            uint32_t four;
            memcpy(&four, inputs + r * row_bytes + 4 * step, sizeof four);
            shorts[r] = add_pairs(shorts[r], four, loaded);
        }
    }
    UNROLLED for (int r = 0; r < rows; r++) sums[r] += widen(shorts[r]);
}

// With 4-bit weights there are no `starts`: a run reaches 61,200 from the least 16-bit number.
INLINE void multiply_run_tile(const Product product, Block block, int64_t row, int64_t panel,
                              const Starts *starts, const int rows, const int length,
                              const bool nibbles) {
    const int64_t runs = product.group_steps / length, column = block.column + panel * LANES;
    const uint8_t *inputs = product.bytes + row * product.row_bytes;
    _Alignas(CACHE_LINE) Words memory[TILE_ROWS], *sums = memory;
    __asm__("" : "+r"(sums)); // the registers are for the 16-bit sums
    UNROLLED for (int r = 0; r < rows; r++) {
        sums[r] = nibbles ? (Words){0} + (uint32_t)(product.starts[row + r] + 65536 * runs)
                          : starts->undo;
        int64_t at = ((row + r) * product.columns + column) * sizeof(float);
        if (!nibbles) prefetch(product.result, at);
        if (product.residual) prefetch(product.residual, at);
    }
    _Pragma("nounroll") for (int64_t run = 0, at = panel * block.panel_bytes; run < runs; run++) {
        Shorts start = nibbles               ? (Shorts){0} + INT16_MIN
                       : length == SHORT_RUN ? starts->short_runs[run]
                                             : starts->long_runs[run];
        add_run(sums, inputs, product.row_bytes, block.weights + at, start, rows, length, nibbles);
        UNROLLED for (int n = 0; n < (nibbles ? length / 2 : length); n++, at += STEP_BYTES) {
            if (nibbles) prefetch(block.ahead, at);
        }
        inputs += 4 * length;
    }
    const float *scales = block.scales + panel * LANES;
    UNROLLED for (int r = 0; r < rows; r++) {
        Floats total = __builtin_convertvector((Ints)sums[r], Floats) * load(scales);
        finish(product, row + r, column, &total, scales + BLOCK, 1, true);
    }
}

// These two return whether the block was of their kind.
static bool multiply_nibbles_in_runs(const Product *product, Block block) {
    Product copy = *product;
    if (copy.groups > 1 || copy.group_steps % LONG_RUN || block.column + BLOCK > copy.columns ||
        !copy.bias || copy.residual)
        return false;
    int64_t row = 0;
    for (; row + TILE_ROWS <= copy.rows; row += TILE_ROWS)
        for (int64_t panel = 0; panel < PANELS; panel++)
            multiply_run_tile(copy, block, row, panel, NULL, TILE_ROWS, LONG_RUN, true);
    for (; row < copy.rows; row++)
        for (int64_t panel = 0; panel < PANELS; panel++)
            multiply_run_tile(copy, block, row, panel, NULL, 1, LONG_RUN, true);
    return true;
}

static bool multiply_bytes_in_runs(const Product *product, Block block) {
    if (!has_runs(product) || block.column + BLOCK > product->columns) return false;
    const Product all = *product;
    Product first = all; // rows that do not fill a tile
    first.rows %= TILE_ROWS;
    _Alignas(CACHE_LINE) Starts starts;
    for (int64_t panel = 0; panel < PANELS; panel++) {
        Norms weights =
            measure_panel(block.weights + panel * block.panel_bytes, all.group_steps, &starts);
        for (int64_t row = first.rows; row < all.rows; row += TILE_ROWS) {
            Norms inputs = all.norms[row];
            UNROLLED for (int r = 1; r < TILE_ROWS; r++) {
                inputs = __builtin_elementwise_max(inputs, all.norms[row + r]);
            }
            Block tile = block;
            if (fits(inputs[1], weights[1]))
                multiply_run_tile(all, tile, row, panel, &starts, TILE_ROWS, LONG_RUN, false);
            else if (fits(inputs[0], weights[0]))
                multiply_run_tile(all, tile, row, panel, &starts, TILE_ROWS, SHORT_RUN, false);
            else
                multiply_tile(&all, &tile, row, panel, TILE_ROWS, 1, false);
        }
    }
    multiply_bytes(&first, block);
    return true;
}

#else
#define measure_row(product, row)
#define multiply_nibbles_in_runs(product, block) false
#define multiply_bytes_in_runs(product, block) false
#endif
