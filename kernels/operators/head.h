// Head: the best tokens and their log-probabilities.
//
//   logits   [rows, columns]
//   count    int64 [1]
//   banned   int64 [rows, n]: tokens that are never among the best; -1 pads
//   asked    int64 [rows, m]: tokens whose scores are wanted; -1 pads
//   ->       int64 [rows, count] tokens, [rows, count] their scores, [rows, m] the asked scores
//
// With the next four inputs, the logits are rough, and serve only to choose some `candidates`.
// Those and the asked tokens are scored from the table, and normalized among themselves.
//
//   hidden   [rows, width]
//   table    int8 [vocabulary, width]
//   scale    [vocabulary]
//   bias     [vocabulary]
//   fine     int8 [tokens, width], optional: the first tokens' rounding errors, in 256ths
//   listed   int64 [at most columns], optional: each column's token, where there is a shortlist
//
// With the last two, a token that a row's source makes likely is a candidate too, if its rough
// logit is within `margin` of the others'.
//
//   lexicon  uint16 [source vocabulary, n]: each source token's likely translations
//   sources  int32 [rows / new, length]: the source of each `new` rows in turn; -1 pads
#pragma once

#include "../operator.h"
#include "../vectors.h"

// An odd number of vectors keeps a bucket's logits from competing for one place in the cache.
enum { NO_TOKEN = -1, FEWEST_PEAK_VECTORS = 129 };

typedef struct {
    Call *call;
    int64_t columns, choices; // the latter leaves out a sketch's padding
    int64_t count, bans, asks, width, fine_tokens;
    const float *logits, *hidden, *scale, *bias;
    const int8_t *table, *fine;
    const int64_t *banned, *asked, *listed;
    int64_t fresh, source_length, list_length;
    const uint16_t *lexicon;
    const int32_t *sources;
    int64_t *tokens;
    float *scores, *asked_scores;
} Head;

// Floats as integers in the same order.
INLINE Words in_order(Floats x) {
    return (Words)x ^ ((Words)((Ints)x >> 31) | 0x80000000);
}

// The `wanted`th greatest of the peaks, or a little less, found a bit at a time.
INLINE float least_wanted(const Floats *peaks, int64_t vectors, int64_t wanted, Words *keys) {
    for (int64_t n = 0; n < vectors; n++)
        keys[n] = in_order(peaks[n]);
    uint32_t bound = 0;
    for (uint32_t bit = 1u << 31; bit; bit >>= 1) {
        Ints reached = {0};
        for (int64_t n = 0; n < vectors; n++)
            reached -= keys[n] >= (bound | bit);
        int64_t total = __builtin_reduce_add(reached);
        if (total >= wanted) bound |= bit;
        if (total == wanted) break;
    }
    bound = bound >> 31 ? bound ^ 0x80000000 : ~bound;
    float least;
    memcpy(&least, &bound, sizeof least);
    return least == least ? least : -INFINITY;
}

// The columns of the `wanted` greatest logits, and of a few more: all that reach `bound`.
// Returns how many.
//
// Columns are dealt into buckets. The greatest logits lie in the buckets with the greatest peaks,
// so one pass over the row leaves little to look at.
INLINE int64_t choose(const float *logits, int64_t columns, int64_t wanted, int64_t vectors,
                      Floats *peaks, int32_t *chosen, float *bound) {
    int64_t buckets = vectors * LANES, found = 0;
    for (int64_t n = 0; n < vectors; n++)
        peaks[n] = -INFINITY;
    for (int64_t start = 0; start < columns; start += buckets)
        for (int64_t n = 0, at = start; n < vectors && at < columns; n++, at += LANES) {
            Floats some = first(load_some(logits + at, columns - at), columns - at, -INFINITY);
            peaks[n] = larger(some, peaks[n]);
        }
    float least = *bound = least_wanted(peaks, vectors, wanted, (Words *)peaks + vectors);
    for (int64_t bucket = 0; bucket < buckets; bucket++)
        if (((const float *)peaks)[bucket] >= least)
            for (int64_t column = bucket; column < columns; column += buckets) {
                chosen[found] = column;
                found += logits[column] >= least;
            }
    return found;
}

// Add the lexicon's tokens that lie just under `bound`, each once. Returns how many there now are.
INLINE int64_t add_likely(const Head *head, int64_t row, float bound, uint32_t *seen,
                          int32_t *chosen, int64_t found) {
    const float *logits = head->logits + row * head->columns;
    const int32_t *source = head->sources + row / head->fresh * head->source_length;
    float least = bound - head->call->settings.margin;
    memset(seen, 0, divide_up(head->choices, 32) * sizeof *seen);
    for (int64_t at = 0; at < head->source_length && source[at] != NO_TOKEN; at++)
        for (int64_t n = 0; n < head->list_length; n++) {
            uint32_t token =
                MIN(head->lexicon[source[at] * head->list_length + n], head->choices - 1);
            uint32_t bit = 1u << token % 32;
            chosen[found] = token; // with no branch, which could not be predicted
            found += (logits[token] >= least) & (logits[token] < bound) & !(seen[token / 32] & bit);
            seen[token / 32] |= bit;
        }
    return found;
}

INLINE float dot_row(const float *hidden, const int8_t *row, int64_t width) {
    Floats sums = 0;
    int64_t at = 0;
    for (; at + LANES <= width; at += LANES)
        sums += load(hidden + at) * load_bytes(row + at);
    float total = reduce(add, sums);
    for (; at < width; at++)
        total += hidden[at] * row[at];
    return total;
}

INLINE void fetch_token(const Head *head, int64_t token) {
    prefetch(head->scale + token, 0), prefetch(head->bias + token, 0);
    for (int64_t at = token * head->width; at < (token + 1) * head->width; at += CACHE_LINE) {
        prefetch(head->table, at);
        if (token < head->fine_tokens) prefetch(head->fine, at);
    }
}

INLINE float exact_logit(const Head *head, const float *hidden, int64_t token) {
    int64_t width = head->width;
    float total = dot_row(hidden, head->table + token * width, width);
    if (token < head->fine_tokens)
        total += dot_row(hidden, head->fine + token * width, width) / 256;
    return total * head->scale[token] + head->bias[token];
}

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

INLINE int64_t find(const int32_t *tokens, int64_t count, int64_t token) {
    int64_t place = 0;
    while (place < count && tokens[place] != token)
        place++;
    return place;
}

static void rank_row(void *work, size_t row) {
    const Head *head = work;
    const float *all = head->logits + row * head->columns;
    int64_t wanted = head->count + (head->table ? head->call->settings.candidates : 0);
    for (int64_t n = 0; n < head->bans; n++)
        wanted += head->banned[row * head->bans + n] != NO_TOKEN;
    int64_t vectors = MIN(MAX(FEWEST_PEAK_VECTORS, wanted / 2), divide_up(head->choices, LANES));
    int64_t room = head->choices + head->asks + 1;
    Floats *peaks = scratch(head->call, 2 * vectors * sizeof(Floats) + 2 * room * sizeof(float));
    if (!peaks) return;
    int32_t *tokens = (int32_t *)(peaks + 2 * vectors);
    float *logits = (float *)(tokens + room), total, bound;

    int64_t found = choose(all, head->choices, wanted, vectors, peaks, tokens, &bound);
    if (head->lexicon) found = add_likely(head, row, bound, (uint32_t *)logits, tokens, found);
    for (int64_t n = 0; head->listed && n < found; n++)
        tokens[n] = head->listed[tokens[n]];
    for (int64_t n = 0; n < head->asks; n++) {
        int64_t token = head->asked[row * head->asks + n];
        if (token != NO_TOKEN && find(tokens, found, token) == found) tokens[found++] = token;
    }
    if (head->table) {
        for (int64_t n = 0; n < found; n++)
            fetch_token(head, tokens[n]);
        for (int64_t n = 0; n < found; n++)
            logits[n] = exact_logit(head, head->hidden + row * head->width, tokens[n]);
        total = log_total(logits, found);
    } else {
        for (int64_t n = 0; n < found; n++)
            logits[n] = all[tokens[n]];
        total = log_total(all, head->choices);
    }

    for (int64_t n = row * head->asks; n < (int64_t)(row + 1) * head->asks; n++) {
        int64_t place = find(tokens, found, head->asked[n]);
        head->asked_scores[n] = place < found ? logits[place] - total : -INFINITY;
    }
    for (int64_t n = 0; n < head->bans; n++)
        logits[find(tokens, found, head->banned[row * head->bans + n])] = -INFINITY;
    for (int64_t n = row * head->count; n < (int64_t)(row + 1) * head->count; n++) {
        int64_t best = found; // a spare place, which stands for no token
        tokens[best] = 0, logits[best] = -INFINITY;
        for (int64_t place = 0; place < found; place++)
            if (logits[place] > logits[best] ||
                (logits[place] == logits[best] && tokens[place] < tokens[best]))
                best = place;
        head->tokens[n] = tokens[best], head->scores[n] = logits[best] - total;
        logits[best] = -INFINITY;
    }
    free(peaks);
}

static bool all_within(const int64_t *values, int64_t count, int64_t least, int64_t end) {
    bool within = true;
    for (int64_t n = 0; n < count; n++)
        within &= (values[n] >= least) & (values[n] < end);
    return within;
}

static Fault take_lexicon(Head *head, int64_t rows, Tensor lexicon, Tensor sources) {
    REQUIRE(head->table && !head->listed && IS(lexicon, ANY_SIZE, ANY_SIZE) &&
                IS(sources, ANY_SIZE, ANY_SIZE) && rows % sources.shape[0] == 0,
            "the lexicon needs a table, and a source for each row");
    head->lexicon = lexicon.data, head->list_length = lexicon.shape[1];
    head->sources = sources.data, head->source_length = sources.shape[1];
    head->fresh = rows / sources.shape[0];
    bool within = true;
    for (int64_t n = 0; n < sources.shape[0] * sources.shape[1]; n++)
        within &= (head->sources[n] >= NO_TOKEN) & (head->sources[n] < lexicon.shape[0]);
    return within ? NULL : "a source token lies outside the lexicon";
}

static Fault run_head(Call *call) {
    Tensor logits = call->inputs[0], count = call->inputs[1], banned = call->inputs[2];
    Tensor asked = call->inputs[3], hidden = call->inputs[4], table = call->inputs[5];
    Tensor scale = call->inputs[6], bias = call->inputs[7], fine = call->inputs[8],
           listed = call->inputs[9];
    REQUIRE(IS(logits, ANY_SIZE, ANY_SIZE), "the logits must be [rows, columns]");
    int64_t rows = logits.shape[0], columns = logits.shape[1], vocabulary = columns;
    REQUIRE(IS(count, 1) && all_within(count.data, 1, 1, 1 << 16) &&
                all_within(&call->settings.candidates, 1, 0, 1 << 16),
            "the count is out of range");
    REQUIRE((IS(banned, rows, ANY_SIZE) || IS(banned, rows, 0)) &&
                (IS(asked, rows, ANY_SIZE) || IS(asked, rows, 0)),
            "the banned and asked tokens must be [rows, n]");
    if (table.given) {
        REQUIRE(IS(table, ANY_SIZE, ANY_SIZE) && IS(hidden, rows, table.shape[1]) &&
                    IS(scale, table.shape[0]) && IS(bias, table.shape[0]) &&
                    IS_IF_GIVEN(fine, ANY_SIZE, table.shape[1]),
                "the table does not fit the hidden states, scales and biases");
        vocabulary = table.shape[0];
    }
    REQUIRE(!listed.given || (table.given && IS(listed, ANY_SIZE) &&
                              all_within(listed.data, listed.shape[0], 0, vocabulary)),
            "a listed token lies outside the vocabulary");
    Head head = {
        .call = call,
        .columns = columns,
        .choices = listed.given ? listed.shape[0] : vocabulary,
        .count = *(int64_t *)count.data,
        .bans = banned.shape[1],
        .asks = asked.shape[1],
        .width = table.given ? table.shape[1] : 0,
        .fine_tokens = table.given && fine.given ? fine.shape[0] : 0,
        .fine = fine.data,
        .logits = logits.data,
        .hidden = hidden.data,
        .scale = scale.data,
        .bias = bias.data,
        .table = table.data,
        .banned = banned.data,
        .asked = asked.data,
        .listed = listed.data,
    };
    REQUIRE(head.choices <= columns && MAX(columns, vocabulary) <= INT32_MAX,
            "the logits do not fit the vocabulary");
    REQUIRE(all_within(head.asked, rows * head.asks, NO_TOKEN, vocabulary) &&
                all_within(head.banned, rows * head.bans, NO_TOKEN, vocabulary),
            "a banned or asked token lies outside the vocabulary");
    Tensor lexicon = call->inputs[10], sources = call->inputs[11];
    Fault fault = lexicon.given ? take_lexicon(&head, rows, lexicon, sources) : NULL;
    if (fault) return fault;
    head.tokens = output(call, 0, SHAPE(rows, head.count));
    head.scores = output(call, 1, SHAPE(rows, head.count));
    head.asked_scores = output(call, 2, SHAPE(rows, head.asks));
    run_tasks(call, rank_row, &head, rows, true);
    return NULL;
}

static const Operator HEAD = {
    .name = "Head",
    .run = run_head,
    .required = 4,
    .input_count = 12,
    .inputs = {FLOAT32, INT64, INT64, INT64, FLOAT32, INT8, FLOAT32, FLOAT32, INT8, INT64, UINT16,
               INT32},
    .output_count = 3,
    .outputs = {INT64, FLOAT32, FLOAT32},
};
