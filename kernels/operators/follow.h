// Follow: what the next step of a greedy loop is fed. One node costs less than five stock ones.
//
//   best       int64 [rows, 1]
//   positions  int64 [rows]
//   eos        int64 [1]
//   ->         bool [1] whether no row has ended, int64 [rows] tokens, int64 [rows] positions
#pragma once

#include "../operator.h"

static Fault run_follow(Call *call) {
    Tensor best = call->inputs[0], positions = call->inputs[1], eos = call->inputs[2];
    REQUIRE(IS(best, ANY_SIZE, 1) && IS(positions, best.shape[0]) && IS(eos, 1),
            "each row needs one token and one position");
    int64_t rows = best.shape[0];
    bool *going = output(call, 0, SHAPE(1));
    uint64_t *tokens = output(call, 1, SHAPE(rows)), *next = output(call, 2, SHAPE(rows));
    if (!going || !tokens || !next) return NULL;
    *going = true;
    for (int64_t row = 0; row < rows; row++) {
        tokens[row] = ((uint64_t *)best.data)[row];
        next[row] = ((uint64_t *)positions.data)[row] + 1;
        *going &= tokens[row] != *(uint64_t *)eos.data;
    }
    return NULL;
}

static const Operator FOLLOW = {
    .name = "Follow",
    .run = run_follow,
    .required = 3,
    .input_count = 3,
    .inputs = {INT64, INT64, INT64},
    .output_count = 3,
    .outputs = {BOOL, INT64, INT64},
};
