// Compiled once for each instruction set: scripts/build_kernels.py puts that set's file from isa/
// in front, and defines OPERATORS as the name of its table.
#include "attend.h"
#include "embed.h"
#include "encoder_attend.h"
#include "follow.h"
#include "head.h"
#include "linear.h"
#include "log_softmax.h"
#include "norm.h"
#include "recur.h"
#include "store.h"

const Operator *const OPERATORS[OPERATOR_COUNT] = {
    &ATTEND, &EMBED, &ENCODER_ATTEND, &FOLLOW, &HEAD, &LINEAR, &LOG_SOFTMAX, &NORM, &RECUR, &STORE,
};
