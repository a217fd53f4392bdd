// A vector as four of ARM64's 128-bit registers.
#pragma once

#include "../vectors.h"

#include <arm_neon.h>

// Each of these sets also supplies what operators/tall.h asks for.
#define TALL_ROWS 4

typedef uint32x4_t Quarter;

typedef union {
    Words whole;
    Quarter quarters[4];
} Quarters;

// A dot product can take one lane of a register as if it were repeated. Unless the register is
// kept whole, the compiler does repeat the lane, which takes a turn of the units that multiply.
INLINE Quarter kept(Quarter lanes) {
    __asm__("" : "+w"(lanes));
    return lanes;
}

// The other lanes hold anything, since clearing them may cost an instruction.
INLINE Quarter in_first_lane(uint32_t inputs) {
    Quarter lanes = {inputs};
    return kept(__builtin_shufflevector(lanes, lanes, 0, -1, -1, -1));
}

// Four steps of each row.
INLINE void load_inputs(const uint8_t *from, int64_t row_bytes, Quarter *inputs) {
    UNROLLED for (int r = 0; r < TALL_ROWS; r++) {
        inputs[r] = kept((Quarter)vld1q_u8(from + r * row_bytes));
    }
}

INLINE Words dot_by_quarters(Quarter dot_quarter(Quarter, Quarter, Quarter), Words sums,
                             Quarter inputs, Words weights) {
    Quarters result = {sums}, factors = {weights};
    UNROLLED for (int n = 0; n < 4; n++) {
        result.quarters[n] = dot_quarter(result.quarters[n], inputs, factors.quarters[n]);
    }
    return result.whole;
}
