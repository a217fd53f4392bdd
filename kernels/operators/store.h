// Store: round the source's keys and values into records, for the cross-attention cache.
//
//   projected  [tokens, 2 * heads * size]: keys, then values
//   ->         int8 [heads, tokens, record]
//
// A record is one head's key and value as bytes, each padded to whole vectors, and then their two
// float scales.
#pragma once

#include "../operator.h"
#include "../vectors.h"

INLINE int64_t record_bytes(int64_t size) {
    return 2 * round_up(size, LANES) + 2 * sizeof(float);
}

INLINE float round_channels(const float *channels, int64_t size, int8_t *bytes) {
    Floats peaks = 1e-30f, faults = 0;
    for (int64_t at = 0; at < size; at += LANES) {
        Floats x = load_some(channels + at, size - at);
        peaks = larger(larger(-x, x), peaks);
        faults += x * 0.0f; // NaN if any value is not finite, which the scale must show
    }
    float peak = reduce(larger, peaks), factor = 127 / peak;
    for (int64_t at = 0; at < size; at += LANES) {
        Bytes rounded = round_to_bytes(load_some(channels + at, size - at) * factor);
        memcpy(bytes + at, &rounded, sizeof rounded);
    }
    return peak / 127 + reduce(add, faults);
}

INLINE void write_record(const float *key, const float *value, int64_t size, int8_t *record) {
    int64_t padded = round_up(size, LANES);
    float scales[] = {round_channels(key, size, record),
                      round_channels(value, size, record + padded)};
    memcpy(record + 2 * padded, scales, sizeof scales);
}

static Fault run_store(Call *call) {
    Tensor projected = call->inputs[0];
    int64_t heads = call->settings.heads;
    REQUIRE(IS(projected, ANY_SIZE, ANY_SIZE) && heads > 0 && heads < projected.shape[1] &&
                projected.shape[1] % (2 * heads) == 0,
            "the inputs must be [tokens, 2 * heads * size]");
    int64_t tokens = projected.shape[0], inner = projected.shape[1] / 2, size = inner / heads;
    int8_t *records = output(call, 0, SHAPE(heads, tokens, record_bytes(size)));
    for (int64_t token = 0; records && token < tokens; token++)
        for (int64_t head = 0; head < heads; head++) {
            const float *key = (float *)projected.data + token * 2 * inner + head * size;
            write_record(key, key + inner, size,
                         records + (head * tokens + token) * record_bytes(size));
        }
    return NULL;
}

static const Operator STORE = {
    .name = "Store",
    .run = run_store,
    .required = 1,
    .input_count = 1,
    .inputs = {FLOAT32},
    .output_count = 1,
    .outputs = {INT8},
};
