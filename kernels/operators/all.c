// Compiled once for each instruction set: scripts/build_kernels.py puts that set's file from isa/
// in front, and defines OPERATORS as the name of its table.
#include "attend.h"
#include "embed.h"
#include "encoder_attend.h"
#include "head.h"
#include "linear.h"
#include "norm.h"
#include "recur.h"
#include "store.h"

const Operator *const OPERATORS[OPERATOR_COUNT] = {
    &ATTEND, &EMBED, &ENCODER_ATTEND, &HEAD, &LINEAR, &NORM, &RECUR, &STORE,
};
