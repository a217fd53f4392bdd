// Norm: RMSNorm or LayerNorm, where its result is needed as floats. Linear has its own built in.
//
//   inputs    [rows, width]
//   gain      [width]: with no `norm`, a plain factor
//   shift     [width], optional
//   residual  [rows, width], optional: added first
//   ->        [rows, width]
#pragma once

#include "../operator.h"
#include "../vectors.h"

// With NO_NORM, this applies only the gain and the shift.
INLINE void normalize(const Settings *settings, const float *row, int64_t width, const float *gain,
                      const float *shift, float *result) {
    float mean = 0, factor = 1;
    if (settings->norm == LAYER_NORM) {
        Floats sums = 0;
        for (int64_t at = 0; at < width; at += LANES)
            sums += load_some(row + at, width - at);
        mean = reduce(add, sums) / width;
    }
    if (settings->norm != NO_NORM) {
        Floats squares = 0;
        for (int64_t at = 0; at < width; at += LANES) {
            Floats centred = first(load_some(row + at, width - at) - mean, width - at, 0);
            squares += centred * centred;
        }
        factor = 1 / sqrtf(reduce(add, squares) / width + settings->epsilon);
    }
    for (int64_t at = 0; at < width; at += LANES) {
        int64_t left = width - at;
        Floats normed = (load_some(row + at, left) - mean) * factor * load_some(gain + at, left);
        store_some(result + at, shift ? normed + load_some(shift + at, left) : normed, left);
    }
}

static Fault run_norm(Call *call) {
    Tensor inputs = call->inputs[0], gain = call->inputs[1], shift = call->inputs[2];
    Tensor residual = call->inputs[3];
    REQUIRE(IS(inputs, ANY_SIZE, ANY_SIZE), "the inputs must be [rows, width]");
    int64_t rows = inputs.shape[0], width = inputs.shape[1];
    REQUIRE(IS(gain, width) && IS_IF_GIVEN(shift, width), "the gain and shift must be [width]");
    REQUIRE(IS_IF_GIVEN(residual, rows, width), "the residual must be [rows, width]");
    float *result = output(call, 0, SHAPE(rows, width));
    const float *given = inputs.data, *added = residual.data;
    for (int64_t at = 0; result && added && at < rows * width; at++)
        result[at] = given[at] + added[at];
    for (int64_t at = 0; result && at < rows * width; at += width)
        normalize(&call->settings, (added ? result : given) + at, width, gain.data, shift.data,
                  result + at);
    return NULL;
}

static const Operator NORM = {
    .name = "Norm",
    .run = run_norm,
    .required = 2,
    .input_count = 4,
    .inputs = {FLOAT32, FLOAT32, FLOAT32, FLOAT32},
    .output_count = 1,
    .outputs = {FLOAT32},
};
