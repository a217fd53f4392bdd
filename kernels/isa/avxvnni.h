// AVX-VNNI, which is VNNI on 256 bits: Intel's laptops from Alder Lake.
#pragma once

#include "halves.h"

enum { TILE_ROWS = 6, TILE_VECTORS = 6, WEIGHT_OFFSET = 0 };
enum { SPARSE_COST = 12, GATHER_COST = 14 };

INLINE __m256i dot_half(__m256i sums, __m256i inputs, __m256i weights) {
    return _mm256_dpbusd_avx_epi32(sums, inputs, weights);
}

INLINE Words dot(Words sums, uint32_t inputs, Words weights) {
    return dot_by_halves(dot_half, sums, inputs, weights);
}
