// Linear: norm or activate each row, round it to bytes, multiply it by int8 or 4-bit weights, and
// add the bias and the residual.
//
//   inputs    [rows, width], or [rows, 2 * width] if `gated`
//   weights   int8 [4 * blocks, width / 4, 16, 4] or uint8 [4 * blocks, width / 8, 16, 4], as
//             product.h lays them out; or an int8 table [columns, width]
//   scales    [blocks, groups + 1, 64]: each group's scale, then the column's sum of real weights
//   bias      [columns], optional
//   residual  [rows, columns], optional
//   gain      [width], optional: the norm's, or with no `norm` a plain factor
//   shift     [width], optional
//   ->        [rows, columns]
//
// With `norm_last`, the result is normed and the inputs are not. Gain and shift are then [columns].
#pragma once

#include "activation.h"
#include "gather.h"
#include "norm.h"
#include "runs.h"
#include "sparse.h"
#include "tall.h"

enum { ROWS_A_TASK = 8, WIDEST = 1 << 16 }; // sums over more inputs could overflow

typedef enum { BYTE_PANELS, NIBBLE_PANELS, TABLE } Layout;

typedef struct {
    Call *call;
    Layout layout;
    int64_t width;
    const float *inputs, *gain, *shift, *scales;
    const uint8_t *weights;
    Product product;
    bool gathers;   // which of gather.h and sparse.h makes the lists
    uint8_t *lists; // [rows, list_bytes], only after ReLU
    int64_t list_bytes;
    _Atomic int64_t listed; // steps, in all rows
} Linear;

// The grid spans the row from its least value to its greatest, and has 0 on it.
// To `rectify` it starts at 0, which clips what is below: ReLU for free.
INLINE Grid quantize_row(const float *row, int64_t width, bool rectify, bool nibbles,
                         uint8_t *bytes) {
    Floats lows = 0, highs = 0, total = 0;
    for (int64_t at = 0; at < width; at += LANES) {
        Floats x = load_some(row + at, width - at);
        lows = smaller(x, lows), highs = larger(x, highs);
        total += x; // not finite if any value is not, which the result must show
    }
    float low = rectify ? 0 : reduce(smaller, lows);
    float range = MAX(reduce(larger, highs) - low, 1e-30f);
    float factor = 255 / range, zero = (ROUNDER - low * factor) - ROUNDER;
    for (int64_t at = 0; at < width; at += LANES) {
        Bytes rounded = clip_to_bytes(load_some(row + at, width - at) * factor + zero);
        // Of eight inputs, the even ones meet the low halves of four bytes, and the odd the high.
        if (nibbles)
            rounded = __builtin_shufflevector(rounded, rounded, 0, 2, 4, 6, 1, 3, 5, 7, 8, 10, 12,
                                              14, 9, 11, 13, 15);
        memcpy(bytes + at, &rounded, sizeof rounded);
    }
    return (Grid){range / 255 + reduce(add, total) * 0.0f, zero};
}

static void prepare_rows(void *work, size_t task) {
    Linear *linear = work;
    const Product *product = &linear->product;
    const Settings *settings = &linear->call->settings;
    int64_t width = linear->width, start = task * ROWS_A_TASK, group = 4 * product->group_steps;
    bool nibbles = linear->layout == NIBBLE_PANELS;
    bool rectify = linear->lists;
    uint32_t offset = nibbles ? 8 : WEIGHT_OFFSET;
    int64_t listed = 0;
    float *changed = scratch(linear->call, width * sizeof(float));
    for (int64_t row = start; changed && row < MIN(start + ROWS_A_TASK, product->rows); row++) {
        const float *values = linear->inputs + row * width * (settings->gated ? 2 : 1);
        if (settings->activation && !rectify) {
            activate(settings, values, width, changed);
            values = changed;
        }
        if (linear->gain) {
            normalize(settings, values, width, linear->gain, linear->shift, changed);
            values = changed;
        }
        uint8_t *bytes = product->bytes + row * product->row_bytes;
        product->grids[row] = quantize_row(values, width, rectify, nibbles, bytes);
        measure_row(product, row);
        if (rectify) {
            void *list = linear->lists + row * linear->list_bytes;
            listed += linear->gathers ? gather_inputs(bytes, width, list)
                                      : list_steps(bytes, divide_up(width, 4), list);
        }
        for (int64_t index = 0; index < product->groups; index++, bytes += group) {
            uint32_t sum = 0;
            for (int64_t at = 0; offset && at < group; at++)
                sum += bytes[at];
            product->starts[row * product->groups + index] = -offset * sum;
        }
    }
    linear->listed += listed;
    free(changed);
}

// Bytes are raised as they are multiplied, and raising them twice leaves them as they were.
static void unpack_nibbles(const uint8_t *packed, int64_t bytes, Words *steps) {
    for (int64_t at = 0; at < bytes; at += STEP_BYTES) {
        Words both = load_words(packed + at);
        *steps++ = raised(low_nibbles(both)), *steps++ = raised(high_nibbles(both));
    }
}

// Lay out a table's `count` rows as a block's panels, padded to a multiple of 16 steps.
static void tile_table(const uint8_t *table, int64_t count, int64_t width, Words *panels) {
    for (int64_t start = 0; start < BLOCK; start += LANES)
        for (int64_t at = 0; at < width; at += STEP_BYTES, panels += LANES) {
            Words rows[LANES];
            if (start + LANES <= count && at + STEP_BYTES <= width) {
                UNROLLED for (int n = 0; n < LANES; n++) {
                    rows[n] = load_words(table + (start + n) * width + at);
                }
            } else {
                uint8_t edge[LANES][STEP_BYTES] = {0};
                for (int n = 0; n < MIN(LANES, count - start); n++)
                    memcpy(edge[n], table + (start + n) * width + at, MIN(STEP_BYTES, width - at));
                memcpy(rows, edge, sizeof rows);
            }
            transpose(rows);
            memcpy(panels, rows, sizeof rows);
        }
}

static void multiply_columns(void *work, size_t index) {
    const Linear *linear = work;
    const Product *product = &linear->product;
    int64_t width = linear->width, steps = product->groups * product->group_steps;
    int64_t stored = linear->layout == TABLE ? BLOCK * width : PANELS * steps * STEP_BYTES;
    if (linear->layout == NIBBLE_PANELS) stored /= 2;
    const uint8_t *weights = linear->weights + index * stored;
    Block block = {
        .column = index * BLOCK,
        .weights = weights,
        .panel_bytes = stored / PANELS,
        .scales = linear->scales + index * (product->groups + 1) * BLOCK,
        .ahead = (const uint8_t *)((uintptr_t)weights + stored),
    };
    int64_t cost = linear->listed * (linear->gathers ? GATHER_COST : SPARSE_COST);
    if (linear->lists && linear->layout != TABLE && cost < 4 * product->rows * steps)
        return linear->gathers
                   ? multiply_gathered(linear->call, product, block, linear->lists, width)
                   : multiply_sparse(product, block, (const uint16_t *)linear->lists,
                                     linear->layout == NIBBLE_PANELS);
    if (linear->layout != TABLE &&
        multiply_tall(linear->call, product, block, linear->layout == NIBBLE_PANELS))
        return;
    if (linear->layout == BYTE_PANELS && multiply_bytes_in_runs(product, block)) return;
    if (linear->layout == BYTE_PANELS) return multiply_bytes(product, block);
    if (linear->layout == NIBBLE_PANELS && multiply_nibbles_in_runs(product, block)) return;
    // A few rows unpack 4-bit weights in their registers. Many share one unpacked copy.
    if (linear->layout == NIBBLE_PANELS && product->rows <= TILE_ROWS)
        return multiply_nibbles(product, block);

    block.panel_bytes = (linear->layout == TABLE ? round_up(steps, LANES) : steps) * STEP_BYTES;
    uint8_t *memory = scratch(linear->call, PANELS * block.panel_bytes + CACHE_LINE);
    if (!memory) return;
    Words *panels = __builtin_align_up((void *)memory, CACHE_LINE);
    if (linear->layout == TABLE)
        tile_table(weights, product->columns - block.column, width, panels);
    else
        unpack_nibbles(weights, stored, panels);
    block.weights = (const uint8_t *)panels;
    if (!multiply_tall(linear->call, product, block, false)) multiply_bytes(product, block);
    free(memory);
}

// Check the weights against the settings, for inputs of this `width`.
static Fault plan_linear(Linear *linear, Call *call, int64_t width, Tensor weights, Tensor scales,
                         Tensor bias) {
    int64_t columns = call->settings.columns;
    REQUIRE(width <= WIDEST && columns > 0 && columns <= INT32_MAX, "its size is out of range");
    int64_t blocks = divide_up(columns, BLOCK), steps = divide_up(width, 4);
    Layout layout = weights.type == UINT8 ? NIBBLE_PANELS : weights.rank == 2 ? TABLE : BYTE_PANELS;
    int64_t halves = layout == NIBBLE_PANELS ? 2 : 1;
    REQUIRE(weights.type == INT8 || weights.type == UINT8, "the weights must be bytes");
    REQUIRE(layout == TABLE ? IS(weights, columns, width)
                            : IS(weights, PANELS * blocks, steps / halves, LANES, 4),
            "the weights do not fit the inputs and columns");
    REQUIRE(IS(scales, blocks, ANY_SIZE, BLOCK) && scales.shape[1] > 1 &&
                steps % ((scales.shape[1] - 1) * halves) == 0,
            "the scales do not fit the weights");
    REQUIRE(IS_IF_GIVEN(bias, columns), "the bias must be [columns]");
    *linear = (Linear){
        .call = call,
        .layout = layout,
        .width = width,
        .scales = scales.data,
        .weights = weights.data,
        .product =
            {
                .columns = columns,
                .groups = scales.shape[1] - 1,
                .group_steps = steps / (scales.shape[1] - 1),
                // A line between rows keeps them from competing for one place in the cache.
                .row_bytes = round_up(width, CACHE_LINE) + CACHE_LINE,
                .bias = bias.data,
            },
    };
    return NULL;
}

static void multiply(Linear *linear, const float *inputs, int64_t rows, float *result) {
    const Settings *settings = &linear->call->settings;
    Product *product = &linear->product;
    bool rectify = settings->activation == RELU && !settings->gated && !linear->gain;
    linear->gathers =
        linear->layout == BYTE_PANELS && product->groups == 1 && rows >= ROWS_WORTH_GATHERING;
    int64_t list = linear->list_bytes =
        !rectify          ? 0
        : linear->gathers ? gathered_bytes(linear->width)
                          : (divide_up(linear->width, 4) + 1) * (int64_t)sizeof(uint16_t);
    int64_t each =
        product->row_bytes + sizeof(Grid) + sizeof(Norms) + product->groups * sizeof(uint32_t);
    product->bytes = scratch(linear->call, rows * (each + list));
    if (!product->bytes) return;
    product->grids = (Grid *)(product->bytes + rows * product->row_bytes);
    product->norms = (Norms *)(product->grids + rows);
    product->starts = (uint32_t *)(product->norms + rows);
    linear->lists = rectify ? product->bytes + rows * each : NULL;
    linear->inputs = inputs, product->rows = rows, product->result = result;
    run_tasks(linear->call, prepare_rows, linear, divide_up(rows, ROWS_A_TASK), true);
    run_tasks(linear->call, multiply_columns, linear, divide_up(product->columns, BLOCK),
              rows * linear->width * product->columns >= 1 << 16);
    free(product->bytes);
}

static Fault run_linear(Call *call) {
    Tensor inputs = call->inputs[0], residual = call->inputs[4];
    Tensor gain = call->inputs[5], shift = call->inputs[6];
    const Settings *settings = &call->settings;
    REQUIRE(IS(inputs, ANY_SIZE, ANY_SIZE), "the inputs must be [rows, width]");
    REQUIRE(!settings->gated || (settings->activation && inputs.shape[1] % 2 == 0),
            "gated inputs need an activation, and a value for each gate");
    int64_t rows = inputs.shape[0], width = inputs.shape[1] / (settings->gated ? 2 : 1);
    Linear linear;
    CHECK(plan_linear(&linear, call, width, call->inputs[1], call->inputs[2], call->inputs[3]));
    REQUIRE(IS_IF_GIVEN(residual, rows, settings->columns), "the residual must be [rows, columns]");
    int64_t columns = settings->columns, normed = settings->norm_last ? columns : width;
    REQUIRE(IS_IF_GIVEN(gain, normed) && IS_IF_GIVEN(shift, normed) &&
                (gain.given || (!shift.given && !settings->norm)),
            "the gain and shift must be [width]");
    if (!settings->norm_last) linear.gain = gain.data, linear.shift = shift.data;
    linear.product.residual = residual.data;
    float *result = output(call, 0, SHAPE(rows, columns));
    multiply(&linear, inputs.data, rows, result);
    for (int64_t row = 0; settings->norm_last && gain.given && !call->failure && row < rows; row++)
        normalize(settings, result + row * columns, columns, gain.data, shift.data,
                  result + row * columns);
    return NULL;
}

static const Operator LINEAR = {
    .name = "Linear",
    .run = run_linear,
    .required = 3,
    .input_count = 7,
    .inputs = {FLOAT32, ANY, FLOAT32, FLOAT32, FLOAT32, FLOAT32, FLOAT32},
    .output_count = 1,
    .outputs = {FLOAT32},
};
