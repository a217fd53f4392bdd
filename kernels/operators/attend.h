// Attend: the decoder's attention, over records that lie anywhere in a cache.
//
//   projected  [rows * new, heads * size] queries, to attend to the source; or
//              [rows * new, 3 * heads * size] queries, keys and values, to attend to the row itself
//   cache      int8 [layers, heads, capacity, record]; store.h describes a record
//   slots      int32 [rows, length]: the place in the cache of each position; -1 pads a source
//   bias       [2 * reach + 1, heads], optional
//   ->         [rows * new, heads * size]
//
// New keys and values are written at each row's last `new` slots. For that the caller lends the
// cache's memory, and the input gives only its shape. Each query then sees the positions up to its
// own: this is the look-ahead mask.
#pragma once

#include "softmax.h"
#include "store.h"

enum { ROWS_AN_ATTEND_TASK = 32 };

typedef struct {
    Call *call;
    bool own; // a row attends to itself
    int64_t rows, fresh, length, heads, size, capacity;
    const float *projected;
    int8_t *cache; // this layer's
    const int32_t *slots;
    float *result;
} Attend;

// The records that one query sees, for one head.
typedef struct {
    const int8_t *records;
    const int32_t *slots, *later; // its own, and those of a row that is still to come
    int64_t count, padded;        // records, and the bytes in a key or value
} Seen;

INLINE const int8_t *record_at(Seen seen, int64_t position) {
    return seen.records + seen.slots[position] * record_bytes(seen.padded);
}

INLINE float scale_at(Seen seen, int64_t position, int part) {
    float scale;
    memcpy(&scale, record_at(seen, position) + 2 * seen.padded + part * sizeof scale, sizeof scale);
    return scale;
}

INLINE void fetch_record(Seen seen, int32_t slot) {
    int64_t bytes = record_bytes(seen.padded);
    for (int64_t at = 0; at < bytes; at += CACHE_LINE)
        prefetch(seen.records, slot * bytes + at);
}

INLINE void score_keys(Seen seen, const float *query, float *scores) {
    for (int64_t start = 0; start < seen.count; start += LANES) {
        Floats products[LANES] = {0};
        for (int64_t n = 0; n < MIN(LANES, seen.count - start); n++) {
            const int8_t *key = record_at(seen, start + n);
            fetch_record(seen, seen.later[start + n]);
            Floats sums = load(query) * load_bytes(key);
            for (int64_t at = LANES; at < seen.padded; at += LANES)
                sums += load(query + at) * load_bytes(key + at);
            products[n] = sums * scale_at(seen, start + n, 0);
        }
        store(scores + start, sum_each(products));
    }
}

// A constant number of `vectors` of the result, from channel `at` on.
INLINE void mix_values(Seen seen, const float *weights, float factor, int64_t at, int64_t size,
                       float *result, const int vectors) {
    Floats sums[4] = {0};
    for (int64_t position = 0; position < seen.count; position++) {
        const int8_t *value = record_at(seen, position) + seen.padded + at;
        float weight = weights[position] * scale_at(seen, position, 1);
        UNROLLED for (int n = 0; n < vectors; n++) sums[n] +=
            weight * load_bytes(value + n * LANES);
    }
    UNROLLED for (int n = 0; n < vectors; n++, at += LANES) {
        store_some(result + at, sums[n] * factor, size - at);
    }
}

INLINE void attend_rows(const Attend *attend, int64_t head, int64_t start, const int64_t size) {
    const int64_t padded = round_up(size, LANES), inner = attend->heads * size;
    const int64_t length = attend->length, stride = attend->own ? 3 * inner : inner;
    int8_t *records = attend->cache + head * attend->capacity * record_bytes(size);
    int64_t floats = padded + round_up(length, LANES) + bias_line_size(length);
    float *query = scratch(attend->call, floats * sizeof(float));
    if (!query) return;
    float *scores = query + padded, *biases = scores + round_up(length, LANES);
    fill_bias_line(attend->call->inputs[3], head, length, biases);

    for (int64_t row = start; row < MIN(start + ROWS_AN_ATTEND_TASK, attend->rows); row++) {
        Seen seen = {records, attend->slots + row * length, NULL, length, padded};
        while (seen.slots[seen.count - 1] < 0)
            seen.count--;
        seen.later = row + 2 < attend->rows ? seen.slots + 2 * length : seen.slots;
        for (int64_t fresh = 0; fresh < attend->fresh; fresh++) {
            int64_t token = row * attend->fresh + fresh;
            const float *projected = attend->projected + token * stride + head * size;
            if (attend->own) {
                seen.count = length - attend->fresh + fresh + 1;
                int8_t *record = records + seen.slots[seen.count - 1] * record_bytes(size);
                write_record(projected + inner, projected + 2 * inner, size, record);
            }
            for (int64_t at = 0; at < size; at += LANES)
                store(query + at, load_some(projected + at, size - at));
            for (int64_t at = 0; at < stride; at += inner)
                for (int64_t channel = 0; channel < size; channel += LANES)
                    prefetch(projected, (2 * stride + at + channel) * sizeof(float));
            score_keys(seen, query, scores);
            float scale = attend->call->settings.scale;
            float factor = softmax(scores, seen.count, scale, biases + length - seen.count);
            float *result = attend->result + token * inner + head * size;
            int64_t at = 0;
            for (; at + 4 * LANES <= padded; at += 4 * LANES)
                mix_values(seen, scores, factor, at, size, result, 4);
            for (; at + 2 * LANES <= padded; at += 2 * LANES)
                mix_values(seen, scores, factor, at, size, result, 2);
            for (; at < padded; at += LANES)
                mix_values(seen, scores, factor, at, size, result, 1);
        }
    }
    free(query);
}

static void attend_task(void *work, size_t task) {
    const Attend *attend = work;
    int64_t parts = divide_up(attend->rows, ROWS_AN_ATTEND_TASK);
    int64_t head = task / parts, start = task % parts * ROWS_AN_ATTEND_TASK;
    WITH_HEAD_SIZE(attend->size, attend_rows, attend, head, start);
}

// Each row has at least one slot, and only a source has padding, at its end.
static bool are_slots(const Attend *attend) {
    int32_t least = attend->own ? 0 : -1, most = MIN(attend->capacity, INT32_MAX) - 1, bad = 0;
    for (int64_t row = 0; row < attend->rows; row++) {
        const int32_t *slots = attend->slots + row * attend->length;
        bad |= slots[0] < 0 || slots[0] > most;
        for (int64_t at = 1; at < attend->length; at++)
            bad |=
                (slots[at] < least) | (slots[at] > most) | ((slots[at - 1] < 0) & (slots[at] >= 0));
    }
    return !bad;
}

static Fault run_attend(Call *call) {
    Tensor projected = call->inputs[0], cache = call->inputs[1], slots = call->inputs[2];
    int64_t heads = call->settings.heads, layer = call->settings.layer;
    bool own = call->settings.own;
    REQUIRE(IS(projected, ANY_SIZE, ANY_SIZE) && heads > 0 && heads <= projected.shape[1] &&
                projected.shape[1] % (own ? 3 * heads : heads) == 0,
            "the inputs must be [tokens, heads * size], or three times as wide");
    int64_t tokens = projected.shape[0], size = projected.shape[1] / (own ? 3 * heads : heads);
    REQUIRE(IS(cache, ANY_SIZE, heads, ANY_SIZE, record_bytes(size)) && layer >= 0 &&
                layer < cache.shape[0],
            "the cache does not fit the layer and heads");
    REQUIRE(IS(slots, ANY_SIZE, ANY_SIZE) && tokens % slots.shape[0] == 0 &&
                (!own || tokens / slots.shape[0] <= slots.shape[1]),
            "the slots do not fit the tokens");
    REQUIRE(is_distance_bias(call->inputs[3], heads), "the bias must be [2 * reach + 1, heads]");
    int64_t layer_bytes = heads * cache.shape[2] * record_bytes(size);
    REQUIRE(!own || (loan.cache && loan.bytes == cache.shape[0] * layer_bytes),
            "the cache was not lent");
    Attend attend = {
        .call = call,
        .own = own,
        .rows = slots.shape[0],
        .fresh = tokens / slots.shape[0],
        .length = slots.shape[1],
        .heads = heads,
        .size = size,
        .capacity = cache.shape[2],
        .projected = projected.data,
        .cache = (own ? loan.cache : (int8_t *)cache.data) + layer * layer_bytes,
        .slots = slots.data,
    };
    REQUIRE(are_slots(&attend), "a slot lies outside the cache");
    attend.result = output(call, 0, SHAPE(tokens, heads * size));
    int64_t tasks = heads * divide_up(attend.rows, ROWS_AN_ATTEND_TASK);
    run_tasks(call, attend_task, &attend, tasks, tokens * attend.length * heads * size >= 1 << 13);
    return NULL;
}

static const Operator ATTEND = {
    .name = "Attend",
    .run = run_attend,
    .required = 3,
    .input_count = 4,
    .inputs = {FLOAT32, INT8, INT32, FLOAT32},
    .output_count = 1,
    .outputs = {FLOAT32},
};
