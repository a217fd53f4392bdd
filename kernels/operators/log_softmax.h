// LogSoftmax: as ONNX's own, whose last bits differ from one processor to another.
//
//   logits  [rows, columns]
//   ->      [rows, columns]
#pragma once

#include "../operator.h"
#include "../vectors.h"

// The logarithm of the sum of exponentials.
INLINE float log_total(const float *logits, int64_t count) {
    Floats peaks = -INFINITY, sums = 0;
    for (int64_t at = 0; at < count; at += LANES)
        peaks = larger(first(load_some(logits + at, count - at), count - at, -INFINITY), peaks);
    float peak = reduce(larger, peaks);
    for (int64_t at = 0; at < count; at += LANES)
        sums += first(exponential(load_some(logits + at, count - at) - peak), count - at, 0);
    return count ? peak + logarithm(reduce(add, sums)) : NAN;
}

static Fault run_log_softmax(Call *call) {
    Tensor logits = call->inputs[0];
    REQUIRE(IS(logits, ANY_SIZE, ANY_SIZE), "the logits must be [rows, columns]");
    int64_t rows = logits.shape[0], columns = logits.shape[1];
    float *restrict scores = output(call, 0, SHAPE(rows, columns));
    for (int64_t row = 0; scores && row < rows; row++, scores += columns) {
        const float *given = (float *)logits.data + row * columns;
        float total = log_total(given, columns);
        for (int64_t at = 0; at < columns; at++)
            scores[at] = given[at] - total;
    }
    return NULL;
}

static const Operator LOG_SOFTMAX = {
    .name = "LogSoftmax",
    .run = run_log_softmax,
    .required = 1,
    .input_count = 1,
    .inputs = {FLOAT32},
    .output_count = 1,
    .outputs = {FLOAT32},
};
