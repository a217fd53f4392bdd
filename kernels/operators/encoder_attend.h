// EncoderAttend: the encoder's attention, over sentences that lie end to end with no padding.
//
//   projected  [tokens, 3 * heads * size]: queries, keys and values
//   lengths    int32 [sentences]
//   bias       [2 * reach + 1, heads], optional
//   ->         [tokens, heads * size]
#pragma once

#include "softmax.h"

enum { QUERIES = 4 }; // at once, so that each key and value is loaded less often

typedef struct {
    Call *call;
    int64_t heads, size;
    const float *projected;
    int64_t *starts; // [sentences + 1]
    float *result;
} EncoderAttend;

// QUERIES rows of `depth` factors, times 16 columns of a matrix whose rows are `stride` apart.
INLINE void multiply_floats(const float *const rows[QUERIES], int64_t depth, const float *matrix,
                            int64_t stride, Floats sums[QUERIES]) {
    UNROLLED for (int n = 0; n < QUERIES; n++) sums[n] = 0;
    _Pragma("clang loop unroll_count(4)") for (int64_t at = 0; at < depth; at++) {
        Floats line = load(matrix + at * stride);
        UNROLLED for (int n = 0; n < QUERIES; n++) sums[n] += rows[n][at] * line;
    }
}

// Keys become [padded, span] and values [length, padded], both filled out with zeros.
INLINE void gather_head(const float *projected, int64_t length, int64_t inner, int64_t size,
                        float *keys, float *values) {
    int64_t padded = round_up(size, LANES), span = round_up(length, LANES);
    for (int64_t start = 0; start < length; start += LANES)
        for (int64_t at = 0; at < size; at += LANES) {
            Words square[LANES] = {0};
            for (int64_t n = 0; n < MIN(LANES, length - start); n++) {
                const float *key = projected + (start + n) * 3 * inner + inner + at;
                square[n] = (Words)load_some(key, size - at);
                store(values + (start + n) * padded + at, load_some(key + inner, size - at));
            }
            transpose(square);
            for (int n = 0; n < LANES; n++)
                store(keys + (at + n) * span + start, (Floats)square[n]);
        }
}

INLINE void attend_sentence(const EncoderAttend *attend, int64_t task, const int64_t size) {
    int64_t head = task % attend->heads, *bounds = attend->starts + task / attend->heads;
    int64_t length = bounds[1] - bounds[0], span = round_up(length, LANES);
    const int64_t padded = round_up(size, LANES), inner = attend->heads * size;
    const float *projected = attend->projected + bounds[0] * 3 * inner + head * size;
    float *result = attend->result + bounds[0] * inner + head * size;
    int64_t floats = (2 * padded + QUERIES) * span + bias_line_size(length);
    void *memory = scratch(attend->call, floats * sizeof(float) + CACHE_LINE);
    if (!memory) return;
    float *keys = __builtin_align_up(memory, CACHE_LINE), *values = keys + padded * span;
    float *scores = values + padded * span, *biases = scores + QUERIES * span;
    gather_head(projected, length, inner, size, keys, values);
    fill_bias_line(attend->call->inputs[2], head, length, biases);

    for (int64_t start = 0; start < length; start += QUERIES) {
        const float *queries[QUERIES], *weights[QUERIES];
        int64_t places[QUERIES]; // past the end, the last query is repeated
        float factors[QUERIES];
        Floats sums[QUERIES];
        UNROLLED for (int n = 0; n < QUERIES; n++) {
            places[n] = MIN(start + n, length - 1);
            queries[n] = projected + places[n] * 3 * inner, weights[n] = scores + n * span;
        }
        for (int64_t key = 0; key < length; key += LANES) {
            multiply_floats(queries, size, keys + key, span, sums);
            UNROLLED for (int n = 0; n < QUERIES; n++) store(scores + n * span + key, sums[n]);
        }
        for (int n = 0; n < QUERIES; n++)
            factors[n] = softmax(scores + n * span, length, attend->call->settings.scale,
                                 biases + length - 1 - places[n]);
        for (int64_t at = 0; at < size; at += LANES) {
            multiply_floats(weights, length, values + at, padded, sums);
            UNROLLED for (int n = 0; n < QUERIES; n++) {
                store_some(result + places[n] * inner + at, sums[n] * factors[n], size - at);
            }
        }
    }
    free(memory);
}

static void attend_sentence_task(void *work, size_t task) {
    const EncoderAttend *attend = work;
    WITH_HEAD_SIZE(attend->size, attend_sentence, attend, task);
}

static Fault run_encoder_attend(Call *call) {
    Tensor projected = call->inputs[0], lengths = call->inputs[1];
    int64_t heads = call->settings.heads;
    REQUIRE(IS(projected, ANY_SIZE, ANY_SIZE) && heads > 0 && heads < projected.shape[1] &&
                projected.shape[1] % (3 * heads) == 0,
            "the inputs must be [tokens, 3 * heads * size]");
    REQUIRE(IS(lengths, ANY_SIZE), "the lengths must be [sentences]");
    REQUIRE(is_distance_bias(call->inputs[2], heads), "the bias must be [2 * reach + 1, heads]");
    int64_t tokens = projected.shape[0], inner = projected.shape[1] / 3;
    int64_t sentences = lengths.shape[0], total = 0;
    const int32_t *sizes = lengths.data;
    for (int64_t sentence = 0; sentence < sentences; total += sizes[sentence++])
        REQUIRE(sizes[sentence] > 0, "a sentence has no tokens");
    REQUIRE(total == tokens, "the lengths do not add up to the tokens");

    EncoderAttend attend = {
        call,
        heads,
        inner / heads,
        projected.data,
        .starts = scratch(call, (sentences + 1) * sizeof(int64_t)),
        .result = output(call, 0, SHAPE(tokens, inner)),
    };
    for (int64_t sentence = 0; attend.starts && sentence <= sentences; sentence++)
        attend.starts[sentence] = sentence ? attend.starts[sentence - 1] + sizes[sentence - 1] : 0;
    run_tasks(call, attend_sentence_task, &attend, sentences * heads, true);
    free(attend.starts);
    return NULL;
}

static const Operator ENCODER_ATTEND = {
    .name = "EncoderAttend",
    .run = run_encoder_attend,
    .required = 2,
    .input_count = 3,
    .inputs = {FLOAT32, INT32, FLOAT32},
    .output_count = 1,
    .outputs = {FLOAT32},
};
