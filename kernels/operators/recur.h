// Recur: the SSRU, which a recurrent decoder has in place of self-attention.
//
//   projected  [rows * new, 2 * width]: each token's fresh values, then its forget gates
//   past       [rows, width]: each row's cell
//   ->         [rows * new, width] each token's cell after ReLU,
//              [rows, width] the cell after a row's last token
#pragma once

#include "activation.h"

static Fault run_recur(Call *call) {
    Tensor projected = call->inputs[0], past = call->inputs[1];
    REQUIRE(IS(past, ANY_SIZE, ANY_SIZE), "the cells must be [rows, width]");
    int64_t rows = past.shape[0], width = past.shape[1];
    REQUIRE(IS(projected, ANY_SIZE, 2 * width) && projected.shape[0] % rows == 0,
            "the inputs must be [rows * new, 2 * width]");
    int64_t tokens = projected.shape[0], fresh = tokens / rows;
    float *result = output(call, 0, SHAPE(tokens, width));
    float *present = output(call, 1, SHAPE(rows, width));
    for (int64_t row = 0; result && present && row < rows; row++)
        for (int64_t at = 0; at < width; at += LANES) {
            int64_t left = width - at;
            Floats cell = load_some((float *)past.data + row * width + at, left);
            for (int64_t token = row * fresh; token < (row + 1) * fresh; token++) {
                const float *inputs = (float *)projected.data + token * 2 * width + at;
                Floats value = load_some(inputs, left);
                cell = value + times_sigmoid(cell - value, load_some(inputs + width, left));
                store_some(result + token * width + at, larger(0.0f, cell), left);
            }
            store_some(present + row * width + at, cell, left);
        }
    return NULL;
}

static const Operator RECUR = {
    .name = "Recur",
    .run = run_recur,
    .required = 2,
    .input_count = 2,
    .inputs = {FLOAT32, FLOAT32},
    .output_count = 2,
    .outputs = {FLOAT32, FLOAT32},
};
