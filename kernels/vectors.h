// Arithmetic on 16 lanes at once, which the compiler maps to whatever registers there are.
//
// Every processor gives the same bits, because each sum has one order, no multiply is fused with
// an add, and exp and log are our own.
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#ifdef __AVX2__
#include <immintrin.h>
#endif

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("clang loop unroll(full)")
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

enum { LANES = 16, CACHE_LINE = 64 };

typedef float Floats __attribute__((ext_vector_type(LANES), aligned(4)));
typedef int32_t Ints __attribute__((vector_size(4 * LANES), aligned(4)));
typedef uint32_t Words __attribute__((vector_size(4 * LANES), aligned(4)));
typedef int16_t Shorts __attribute__((vector_size(4 * LANES), aligned(4))); // two to a lane
typedef int8_t Bytes __attribute__((vector_size(LANES), aligned(1)));

INLINE int64_t divide_up(int64_t size, int64_t unit) {
    return (size + unit - 1) / unit;
}

INLINE int64_t round_up(int64_t size, int64_t unit) {
    return divide_up(size, unit) * unit;
}

INLINE Floats load(const float *from) {
    Floats lanes;
    memcpy(&lanes, from, sizeof lanes);
    return lanes;
}

INLINE Words load_words(const void *from) {
    Words lanes;
    memcpy(&lanes, from, sizeof lanes);
    return lanes;
}

INLINE Floats load_bytes(const int8_t *from) {
    Bytes lanes;
    memcpy(&lanes, from, sizeof lanes);
    return __builtin_convertvector(__builtin_convertvector(lanes, Ints), Floats);
}

INLINE void store(float *to, Floats lanes) {
    memcpy(to, &lanes, sizeof lanes);
}

// For the end of a row, which has `left` values to go. Lanes past them are 0.
INLINE Floats load_some(const float *from, int64_t left) {
    if (__builtin_expect(left >= LANES, 1)) return load(from);
    float lanes[LANES] = {0};
    memcpy(lanes, from, left * sizeof(float));
    return load(lanes);
}

INLINE void store_some(float *to, Floats lanes, int64_t left) {
    if (__builtin_expect(left >= LANES, 1)) {
        store(to, lanes);
    } else {
        float all[LANES];
        store(all, lanes);
        memcpy(to, all, left * sizeof(float));
    }
}

// As NumPy's where. A comparison of vectors gives the mask.
INLINE Floats where(Ints mask, Floats yes, Floats no) {
    return (Floats)((mask & (Ints)yes) | (~mask & (Ints)no));
}

// `lanes`, with `filler` in all but the first `left`.
INLINE Floats first(Floats lanes, int64_t left, float filler) {
    Ints places = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return left >= LANES ? lanes : where(places < (int32_t)left, lanes, filler);
}

// Bit n is set where lane n of a comparison is.
INLINE uint64_t bits_of(Ints mask) {
    typedef bool Bits __attribute__((ext_vector_type(LANES)));
    return __builtin_bit_cast(uint16_t, __builtin_convertvector(mask, Bits));
}

// The place of each bit that is set, the lowest first. To pick items, setting bits and then doing
// this beats a branch for each, and a store for each, which some systems make later loads wait for.
#define EACH_BIT(place, bits)                                                                      \
    for (uint64_t left = bits, place; left && (place = __builtin_ctzll(left), true);               \
         left &= left - 1)

// Both give `b` where either is NaN.
INLINE Floats larger(Floats a, Floats b) {
    return where(a > b, a, b);
}

INLINE Floats smaller(Floats a, Floats b) {
    return where(a < b, a, b);
}

INLINE Floats add(Floats a, Floats b) {
    return a + b;
}

#define EVENS(a, b)                                                                                \
    __builtin_shufflevector(a, b, 0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30)
#define ODDS(a, b)                                                                                 \
    __builtin_shufflevector(a, b, 1, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25, 27, 29, 31)

INLINE float reduce(Floats combine(Floats, Floats), Floats x) {
    x = combine(
        x, __builtin_shufflevector(x, x, 8, 9, 10, 11, 12, 13, 14, 15, 0, 1, 2, 3, 4, 5, 6, 7));
    x = combine(
        x, __builtin_shufflevector(x, x, 4, 5, 6, 7, 0, 1, 2, 3, 8, 9, 10, 11, 12, 13, 14, 15));
    x = combine(
        x, __builtin_shufflevector(x, x, 2, 3, 0, 1, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15));
    x = combine(
        x, __builtin_shufflevector(x, x, 1, 0, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15));
    return x[0];
}

// Lane n of the result is the sum of rows[n]. It overwrites `rows`.
INLINE Floats sum_each(Floats rows[LANES]) {
    UNROLLED for (int count = LANES / 2; count; count /= 2) {
        UNROLLED for (int n = 0; n < count; n++) {
            rows[n] = EVENS(rows[2 * n], rows[2 * n + 1]) + ODDS(rows[2 * n], rows[2 * n + 1]);
        }
    }
    return rows[0];
}

INLINE void transpose(Words rows[LANES]) {
    UNROLLED for (int round = 0; round < 4; round++) {
        Words before[LANES];
        memcpy(before, rows, sizeof before);
        UNROLLED for (int n = 0; n < LANES / 2; n++) {
            rows[n] = EVENS(before[2 * n], before[2 * n + 1]);
            rows[n + LANES / 2] = ODDS(before[2 * n], before[2 * n + 1]);
        }
    }
}

// Adding this leaves a float no bits for a fraction, and the nearest integer in its lowest bits.
#define ROUNDER 0x1.8p23f

// The nearest integers, modulo 256.
INLINE Bytes round_to_bytes(Floats x) {
    return __builtin_convertvector((Ints)(x + ROUNDER), Bytes);
}

// The nearest integers from 0 to 255.
INLINE Bytes clip_to_bytes(Floats x) {
#if defined(__AVX2__) && !defined(__AVX512F__) // where the compiler would take twice as many steps
    __m256 halves[2];
    memcpy(halves, &x, sizeof x);
    __m256i shorts =
        _mm256_packs_epi32(_mm256_cvtps_epi32(halves[0]), _mm256_cvtps_epi32(halves[1]));
    __m128i bytes =
        _mm_packus_epi16(_mm256_castsi256_si128(shorts), _mm256_extracti128_si256(shorts, 1));
    return (Bytes)_mm_shuffle_epi32(bytes, 0xd8);
#else
    const Ints zero = (Ints)((Floats){0} + ROUNDER), none = {0};
    Ints levels = __builtin_elementwise_max((Ints)(x + ROUNDER), zero) - zero;
    return __builtin_convertvector(__builtin_elementwise_min(levels, none + 255), Bytes);
#endif
}

// Within 3e-7 of e^x up to x = 60. Below -60 it is 0, since denormal numbers are slow.
INLINE Floats exponential(Floats x) {
    Floats bounded = smaller(60.0f, larger(-60.0f, x));
    Floats rounded = bounded * 1.44269504f + ROUNDER, twos = rounded - ROUNDER;
    Floats r = bounded - twos * 0.693359375f + twos * 2.12194440e-4f; // ln 2 in two parts
    Floats tail = ((r * (1.0f / 720) + 1.0f / 120) * r + 1.0f / 24) * r + 1.0f / 6;
    Floats series = ((tail * r + 0.5f) * r + 1.0f) * r + 1.0f;
    return where(x < -60.0f, 0.0f, series * (Floats)(((Words)rounded + 127) << 23));
}

// For x of at least 1.
INLINE float logarithm(float x) {
    if (!(x < INFINITY)) return x;
    int twos = 0;
    for (; x > 1.5f; x /= 2)
        twos++;
    double ratio = (x - 1.0) / (x + 1.0), series = 0;
    for (int odd = 11; odd > 0; odd -= 2)
        series = series * ratio * ratio + 1.0 / odd;
    return (float)(2 * ratio * series + twos * 0.6931471805599453);
}

INLINE void prefetch(const void *start, int64_t offset) {
    __builtin_prefetch((const void *)((uintptr_t)start + offset), 0, 2); // it may lie anywhere
}
