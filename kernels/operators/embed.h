// Embed: look tokens up in an int8 table, times `scale`, and add their positions.
//
//   tokens     int64 [n]
//   table      int8 [vocabulary, width]
//   steps      [vocabulary]: each row's scale
//   gain       [width]
//   mean       [width]
//   fine       int8 [tokens, width], optional: the first tokens' rounding errors, in 256ths
//   positions  int64 [n], optional
//   places     [most positions, width], with `positions`
//   ->         [n, width]
#pragma once

#include "../operator.h"
#include "../vectors.h"

static Fault run_embed(Call *call) {
    Tensor tokens = call->inputs[0], table = call->inputs[1], steps = call->inputs[2];
    Tensor gain = call->inputs[3], mean = call->inputs[4], fine = call->inputs[5];
    Tensor positions = call->inputs[6], places = call->inputs[7];
    REQUIRE(IS(tokens, ANY_SIZE) && IS(table, ANY_SIZE, ANY_SIZE),
            "the tokens must be [n], and the table [vocabulary, width]");
    int64_t count = tokens.shape[0], vocabulary = table.shape[0], width = table.shape[1];
    REQUIRE(IS(steps, vocabulary) && IS(gain, width) && IS(mean, width) &&
                IS_IF_GIVEN(fine, ANY_SIZE, width),
            "the scales do not fit the table");
    REQUIRE(all_within(tokens.data, count, 0, vocabulary), "a token lies outside the vocabulary");
    REQUIRE(!positions.given || (IS(positions, count) && IS(places, ANY_SIZE, width) &&
                                 all_within(positions.data, count, 0, places.shape[0])),
            "a position lies outside its table");
    float *restrict result = output(call, 0, SHAPE(count, width));
    const float *gains = gain.data, *means = mean.data, scale = call->settings.scale;
    for (int64_t n = 0; result && n < count; n++, result += width) {
        int64_t token = ((int64_t *)tokens.data)[n], start = token * width;
        float step = ((float *)steps.data)[token];
        for (int64_t at = 0; at < width; at++)
            result[at] = ((int8_t *)table.data)[start + at];
        for (int64_t at = 0; fine.given && token < fine.shape[0] && at < width; at++)
            result[at] += ((int8_t *)fine.data)[start + at] / 256.0f;
        for (int64_t at = 0; at < width; at++)
            result[at] = (result[at] * step * gains[at] + means[at]) * scale;
        if (!positions.given) continue;
        const float *place = (float *)places.data + ((int64_t *)positions.data)[n] * width;
        for (int64_t at = 0; at < width; at++)
            result[at] += place[at];
    }
    return NULL;
}

static const Operator EMBED = {
    .name = "Embed",
    .run = run_embed,
    .required = 5,
    .input_count = 8,
    .inputs = {INT64, INT8, FLOAT32, FLOAT32, FLOAT32, INT8, INT64, FLOAT32},
    .output_count = 1,
    .outputs = {FLOAT32},
};
