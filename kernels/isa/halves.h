// A vector as two of x86's 256-bit registers.
#pragma once

#include "../vectors.h"

#include <immintrin.h>

typedef uint32_t Half __attribute__((vector_size(2 * LANES)));

#define LOW(x) (__m256i) __builtin_shufflevector(x, x, 0, 1, 2, 3, 4, 5, 6, 7)
#define HIGH(x) (__m256i) __builtin_shufflevector(x, x, 8, 9, 10, 11, 12, 13, 14, 15)

INLINE Words join(__m256i low, __m256i high) {
    return __builtin_shufflevector((Half)low, (Half)high, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12,
                                   13, 14, 15);
}

INLINE Words dot_by_halves(__m256i dot_half(__m256i, __m256i, __m256i), Words sums, uint32_t inputs,
                           Words weights) {
    __m256i repeated = _mm256_set1_epi32(inputs);
    return join(dot_half(LOW(sums), repeated, LOW(weights)),
                dot_half(HIGH(sums), repeated, HIGH(weights)));
}
