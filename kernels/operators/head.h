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
//   listed   int64 [n], optional: each column's token, where there is a shortlist
//
// With the next two, `listed` may go on past the columns. A token there has no rough logit, and is
// a candidate if a row's source makes it likely.
//
//   lexicon  uint16 [source vocabulary, n]: each one's likely places in `listed`, the last first
//   sources  int32 [rows / new, length]: the source of each `new` rows in turn; -1 pads
//
// With the last three, which are a Linear's, the first input is that product's, [rows, rank]. Its
// `columns` rough logits are made for a few rows at a time, so they never leave the cache.
//
//   weights, scales, bias
#pragma once

#include "choose.h"
#include "linear.h"
#include "log_softmax.h"

enum { NO_TOKEN = -1 };

typedef struct {
    Call *call;
    int64_t columns, choices; // the latter leaves out a sketch's padding
    int64_t places;           // that the lexicon may name
    int64_t vocabulary, count, bans, asks, width, fine_tokens;
    int64_t first_row; // of the logits
    const float *logits, *hidden, *scale, *bias;
    const int8_t *table, *fine;
    const int64_t *banned, *asked, *listed;
    int64_t fresh, source_length, list_length;
    const uint16_t *lexicon;
    const int32_t *sources;
    int64_t *tokens;
    float *scores, *asked_scores;
    atomic_bool strayed; // a listed token lies outside the vocabulary
} Head;

// Add the places that the row's source lists, each once. Returns how many there now are.
INLINE int64_t add_likely(const Head *head, int64_t row, uint32_t *seen, int32_t *chosen,
                          int64_t found) {
    const int32_t *source = head->sources + row / head->fresh * head->source_length;
    const int64_t length = head->list_length, choices = head->choices, places = head->places;
    for (int64_t at = 0; at < head->source_length && source[at] != NO_TOKEN; at++)
        prefetch(head->lexicon, source[at] * length * sizeof(uint16_t));
    memset(seen, 0, divide_up(places, 32) * sizeof *seen);
    for (int64_t at = 0; at < head->source_length && source[at] != NO_TOKEN; at++) {
        const uint16_t *list = head->lexicon + source[at] * length;
        for (int64_t n = 0; n < length && list[n] >= choices; n++) {
            uint32_t place = chosen[found] = list[n], bit = 1u << place % 32;
            if (place >= places) continue;
            found += !(seen[place / 32] & bit);
            seen[place / 32] |= bit;
        }
    }
    return found;
}

// As 16-bit integers, whose products with a row of bytes sum within 32 bits. Returns their step.
INLINE float round_hidden(const float *hidden, int64_t width, int16_t *levels) {
    Floats peaks = 1e-30f, faults = 0;
    for (int64_t at = 0; at < width; at += LANES) {
        Floats x = load_some(hidden + at, width - at);
        peaks = larger(larger(-x, x), peaks), faults += x * 0.0f;
    }
    float most = MIN(INT16_MAX, INT32_MAX / 129 / width), peak = reduce(larger, peaks);
    for (int64_t at = 0; at < width; at += LANES) {
        Floats x = load_some(hidden + at, width - at) * (most / peak) + ROUNDER;
        *(Keys *)(levels + at) = __builtin_convertvector((Ints)x, Keys);
    }
    return peak / most + reduce(add, faults);
}

INLINE int32_t dot_row(const int16_t *levels, const int8_t *row, int64_t width) {
    uint32_t total = 0;
    _Pragma("clang loop vectorize_width(16) interleave_count(4)") for (int64_t at = 0; at < width;
                                                                       at++) total +=
        levels[at] * row[at];
    return total;
}

INLINE void fetch_token(const Head *head, int64_t token) {
    prefetch(head->scale + token, 0), prefetch(head->bias + token, 0);
    for (int64_t at = token * head->width; at < (token + 1) * head->width; at += CACHE_LINE) {
        prefetch(head->table, at);
        if (token < head->fine_tokens) prefetch(head->fine, at);
    }
}

INLINE void score_exactly(const Head *head, int64_t row, const int32_t *tokens, int64_t count,
                          int16_t *levels, float *logits) {
    const int64_t width = head->width, ahead = 8;
    for (int64_t n = 0; n < MIN(ahead, count); n++)
        fetch_token(head, tokens[n]);
    float step = round_hidden(head->hidden + row * width, width, levels);
    for (int64_t n = 0; n < count; n++) {
        if (n + ahead < count) fetch_token(head, tokens[n + ahead]);
        int64_t token = tokens[n];
        float total = dot_row(levels, head->table + token * width, width);
        if (token < head->fine_tokens)
            total += dot_row(levels, head->fine + token * width, width) / 256.0f;
        logits[n] = total * step * head->scale[token] + head->bias[token];
    }
}

INLINE int64_t find(const int32_t *tokens, int64_t count, int64_t token) {
    int64_t place = 0;
    while (place < count && tokens[place] != token)
        place++;
    return place;
}

static void rank_row(void *work, size_t task) {
    Head *head = work;
    const float *all = head->logits + task * head->columns;
    int64_t row = head->first_row + task;
    int64_t wanted = head->count + (head->table ? head->call->settings.candidates : 0);
    for (int64_t n = 0; n < head->bans; n++)
        wanted += head->banned[row * head->bans + n] != NO_TOKEN;
    int64_t room = head->places + head->source_length * head->list_length + head->asks + 1;
    int64_t spare = MAX(choosing_bytes(head->choices, wanted), 2 * round_up(head->width, LANES));
    uint8_t *memory = scratch(head->call, spare + 2 * room * sizeof(float));
    if (!memory) return;
    int32_t *tokens = (int32_t *)(memory + spare);
    float *logits = (float *)(tokens + room), total;

    int64_t found = choose(all, head->choices, wanted, memory, tokens);
    if (head->lexicon) found = add_likely(head, row, (uint32_t *)logits, tokens, found);
    for (int64_t n = 0; head->listed && n < found; n++) {
        int64_t token = head->listed[tokens[n]]; // checking all the list would take too long
        if (token < 0 || token >= head->vocabulary) head->strayed = true, token = 0;
        tokens[n] = token;
    }
    for (int64_t n = 0; n < head->asks; n++) {
        int64_t token = head->asked[row * head->asks + n];
        if (token != NO_TOKEN && find(tokens, found, token) == found) tokens[found++] = token;
    }
    if (head->table) {
        score_exactly(head, row, tokens, found, (int16_t *)memory, logits);
        total = log_total(logits, found);
    } else {
        for (int64_t n = 0; n < found; n++)
            logits[n] = all[tokens[n]];
        total = log_total(all, head->choices);
    }

    for (int64_t n = row * head->asks; n < (row + 1) * head->asks; n++) {
        int64_t place = find(tokens, found, head->asked[n]);
        head->asked_scores[n] = place < found ? logits[place] - total : -INFINITY;
    }
    for (int64_t n = 0; n < head->bans; n++)
        logits[find(tokens, found, head->banned[row * head->bans + n])] = -INFINITY;
    for (int64_t n = row * head->count; n < (row + 1) * head->count; n++) {
        int64_t best = found; // a spare place, which stands for no token
        tokens[best] = 0, logits[best] = -INFINITY;
        for (int64_t place = 0; place < found; place++)
            if (logits[place] > logits[best] ||
                (logits[place] == logits[best] && tokens[place] < tokens[best]))
                best = place;
        head->tokens[n] = tokens[best], head->scores[n] = logits[best] - total;
        logits[best] = -INFINITY;
    }
    free(memory);
}

static void sketch_and_rank(Head *head, Linear *sketch, const float *inputs, int64_t rows) {
    float *logits = scratch(head->call, MIN(rows, TILE_ROWS) * head->columns * sizeof(float));
    head->logits = logits;
    for (; logits && head->first_row < rows; head->first_row += TILE_ROWS) {
        int64_t some = MIN(rows - head->first_row, TILE_ROWS);
        multiply(sketch, inputs + head->first_row * sketch->width, some, logits);
        run_tasks(head->call, rank_row, head, some, true);
    }
    free(logits);
}

static Fault take_lexicon(Head *head, int64_t rows, Tensor lexicon, Tensor sources) {
    REQUIRE(head->table && IS(lexicon, ANY_SIZE, ANY_SIZE) && IS(sources, ANY_SIZE, ANY_SIZE) &&
                rows % sources.shape[0] == 0,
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
    int64_t rows = logits.shape[0], columns = logits.shape[1];
    Tensor weights = call->inputs[12];
    Linear sketch;
    if (weights.given) {
        REQUIRE(!call->settings.gated, "a sketch has no gates");
        CHECK(plan_linear(&sketch, call, columns, weights, call->inputs[13], call->inputs[14]));
        columns = sketch.product.columns;
    }
    int64_t vocabulary = columns;
    REQUIRE(IS(count, 1) && all_within(count.data, 1, 1, 1 << 16) &&
                all_within(&call->settings.candidates, 1, 0, 1 << 16),
            "the count is out of range");
    REQUIRE((IS(banned, rows, ANY_SIZE) || IS(banned, rows, 0)) &&
                (IS(asked, rows, ANY_SIZE) || IS(asked, rows, 0)),
            "the banned and asked tokens must be [rows, n]");
    if (table.given) {
        REQUIRE(IS(table, ANY_SIZE, ANY_SIZE) && table.shape[1] <= WIDEST &&
                    IS(hidden, rows, table.shape[1]) && IS(scale, table.shape[0]) &&
                    IS(bias, table.shape[0]) && IS_IF_GIVEN(fine, ANY_SIZE, table.shape[1]),
                "the table does not fit the hidden states, scales and biases");
        vocabulary = table.shape[0];
    }
    REQUIRE(!listed.given || (table.given && IS(listed, ANY_SIZE)), "a shortlist needs a table");
    Tensor lexicon = call->inputs[10], sources = call->inputs[11];
    int64_t places = listed.given ? listed.shape[0] : vocabulary;
    Head head = {
        .call = call,
        .columns = columns,
        .choices = lexicon.given ? MIN(places, columns) : places,
        .places = places,
        .vocabulary = vocabulary,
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
    if (lexicon.given) CHECK(take_lexicon(&head, rows, lexicon, sources));
    head.tokens = output(call, 0, SHAPE(rows, head.count));
    head.scores = output(call, 1, SHAPE(rows, head.count));
    head.asked_scores = output(call, 2, SHAPE(rows, head.asks));
    if (weights.given)
        sketch_and_rank(&head, &sketch, logits.data, rows);
    else
        run_tasks(call, rank_row, &head, rows, true);
    REQUIRE(!head.strayed, "a listed token lies outside the vocabulary");
    return NULL;
}

static const Operator HEAD = {
    .name = "Head",
    .run = run_head,
    .required = 4,
    .input_count = 15,
    .inputs = {FLOAT32, INT64, INT64, INT64, FLOAT32, INT8, FLOAT32, FLOAT32, INT8, INT64, UINT16,
               INT32, ANY, FLOAT32, FLOAT32},
    .output_count = 3,
    .outputs = {INT64, FLOAT32, FLOAT32},
};
