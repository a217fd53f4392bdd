// AVX-512 VNNI: Intel from Ice Lake's Xeons, and AMD from Zen 4.
#pragma once

#include "../vectors.h"

#include <immintrin.h>

enum { TILE_ROWS = 6, TILE_VECTORS = 24, WEIGHT_OFFSET = 0 };
enum { SPARSE_COST = 12, GATHER_COST = 14 };

INLINE Words dot(Words sums, uint32_t inputs, Words weights) {
    return (Words)_mm512_dpbusd_epi32((__m512i)sums, _mm512_set1_epi32(inputs), (__m512i)weights);
}
