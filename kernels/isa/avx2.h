// AVX2: Intel from Haswell, and AMD from Zen.
#pragma once

#include "halves.h"

enum { TILE_ROWS = 4, TILE_VECTORS = 4, WEIGHT_OFFSET = 0 };
enum { SPARSE_COST = 5, GATHER_COST = 7 };

// Two products are added in 16 bits. The quantizer keeps each pair of weights from overflowing.
INLINE __m256i dot_half(__m256i sums, __m256i inputs, __m256i weights) {
    __m256i pairs = _mm256_maddubs_epi16(inputs, weights);
    return _mm256_add_epi32(sums, _mm256_madd_epi16(pairs, _mm256_set1_epi16(1)));
}

INLINE Words dot(Words sums, uint32_t inputs, Words weights) {
    return dot_by_halves(dot_half, sums, inputs, weights);
}

// The two parts of `dot`, and `squares`, for operators/runs.h.
#define SUMS_IN_RUNS

INLINE __m256i add_pairs_half(__m256i sums, __m256i inputs, __m256i weights) {
    sums = _mm256_add_epi16(sums, _mm256_maddubs_epi16(inputs, weights));
    __asm__("" : "+x"(sums)); // or the compiler regroups a run's sums, and runs out of registers
    return sums;
}

INLINE Shorts add_pairs(Shorts sums, uint32_t inputs, Words weights) {
    return (Shorts)dot_by_halves(add_pairs_half, (Words)sums, inputs, weights);
}

INLINE __m256i squares_half(__m256i bytes) {
    __m256i sizes = _mm256_abs_epi8(bytes);
    return _mm256_maddubs_epi16(sizes, _mm256_min_epu8(sizes, _mm256_set1_epi8(127)));
}

// Of signed bytes, added in pairs. That of -128 is one part in 128 too low.
INLINE Shorts squares(Words bytes) {
    return (Shorts)join(squares_half(LOW(bytes)), squares_half(HIGH(bytes)));
}

INLINE Words widen(Shorts pairs) {
    __m256i ones = _mm256_set1_epi16(1);
    return join(_mm256_madd_epi16(LOW((Words)pairs), ones),
                _mm256_madd_epi16(HIGH((Words)pairs), ones));
}
