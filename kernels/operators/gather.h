// The same product for many rows after ReLU. Where sparse.h skips a step only if all its four
// inputs are 0, this skips every 0: it makes its own steps from any four inputs that are not.
//
// For that, a block is first copied so that each input's 64 weights lie together.
#pragma once

#include "product.h"

enum { ROWS_WORTH_GATHERING = 8 };

typedef uint8_t Line __attribute__((vector_size(BLOCK), aligned(1)));

// A row's inputs that are not 0, and their places in the row.
typedef struct {
    uint16_t *steps, *places;
    uint8_t *inputs;
} Gathered;

INLINE int64_t gathered_bytes(int64_t width) {
    return (2 * round_up(width, BLOCK) + 2 * BLOCK) * (sizeof(uint16_t) + sizeof(uint8_t));
}

INLINE Gathered gathered_in(uint8_t *list, int64_t width) {
    return (Gathered){(uint16_t *)list, (uint16_t *)list + 1, list + gathered_bytes(width) / 3 * 2};
}

// Two products are added in 16 bits, and the quantizer has only seen to it that neighbours' fit.
// So of two inputs that are too large together, one moves to the end. Returns the new count.
INLINE int64_t part_large_pairs(Gathered row, int64_t count) {
    typedef uint16_t Pairs __attribute__((vector_size(2 * LANES), aligned(1)));
    int64_t end = round_up(count, 2);
    row.places[count] = row.inputs[count] = 0;
    for (int64_t start = 0; start < count; start += 2 * LANES) {
        Pairs pairs = *(Pairs *)(row.inputs + start);
        EACH_BIT(pair, bits_of(__builtin_convertvector((pairs & 255) + (pairs >> 8) > 256, Ints))) {
            int64_t at = start + 2 * pair + 1;
            if (at >= count) break;
            row.places[end] = row.places[end + 1] = row.places[at];
            row.inputs[end] = row.inputs[at], row.inputs[end + 1] = row.inputs[at] = 0;
            end += 2;
        }
    }
    return end;
}

// `bytes` has room for a line more than it holds. Returns how many steps the row makes.
INLINE int64_t gather_inputs(uint8_t *bytes, int64_t width, uint8_t *list) {
    typedef bool Bits __attribute__((ext_vector_type(BLOCK)));
    Gathered row = gathered_in(list, width);
    int64_t count = 0;
    memset(bytes + width, 0, BLOCK);
    for (int64_t start = 0; start < width; start += BLOCK) {
        Bits bits = __builtin_convertvector(*(Line *)(bytes + start) != 0, Bits);
        uint64_t left = __builtin_bit_cast(uint64_t, bits), at = count;
        count += __builtin_popcountll(left);
        do { // eight at a time, since a loop's end is hard to predict
            UNROLLED for (int n = 0; n < 8; n++, at++, left &= left - 1) {
                int64_t place = row.places[at] = start + __builtin_ctzg(left, BLOCK);
                row.inputs[at] = bytes[place];
            }
        } while (left);
    }
    count = part_large_pairs(row, count);
    row.places[count] = row.places[count + 1] = row.inputs[count] = row.inputs[count + 1] = 0;
    return *row.steps = divide_up(count, 4);
}

// Interleave the first or last halves of each 16 bytes, as x86 and ARM can: by bytes, or by pairs.
#define EACH_16(X, half) X(half), X(half + 16), X(half + 32), X(half + 48)
#define BY_BYTES(n) n, n + 64, n + 1, n + 65, n + 2, n + 66, n + 3, n + 67
#define BY_PAIRS(n) n, n + 1, n + 64, n + 65, n + 2, n + 3, n + 66, n + 67
#define BYTES_OF(n) BY_BYTES(n), BY_BYTES(n + 4)
#define PAIRS_OF(n) BY_PAIRS(n), BY_PAIRS(n + 4)
#define ZIP(a, b, KIND, half) __builtin_shufflevector(a, b, EACH_16(KIND, half))

// Four inputs' lines become a step of the first two panels, or of the last two.
INLINE void weave(const Line lines[4], const bool last, Line steps[2]) {
    Line a = last ? ZIP(lines[0], lines[1], BYTES_OF, 8) : ZIP(lines[0], lines[1], BYTES_OF, 0);
    Line b = last ? ZIP(lines[2], lines[3], BYTES_OF, 8) : ZIP(lines[2], lines[3], BYTES_OF, 0);
    steps[0] = ZIP(a, b, PAIRS_OF, 0), steps[1] = ZIP(a, b, PAIRS_OF, 8);
}

INLINE void multiply_gathered_row(const Product product, Block block, const Line *weights,
                                  Gathered gathered, int64_t row) {
    Words sums[PANELS];
    UNROLLED for (int p = 0; p < PANELS; p++) sums[p] = (Words){0} + product.starts[row];
    for (int64_t at = 0, end = 4 * *gathered.steps; at < end; at += 4) {
        const Line *found[4];
        UNROLLED for (int n = 0; n < 4; n++) found[n] = weights + gathered.places[at + n];
        uint32_t four;
        memcpy(&four, gathered.inputs + at, sizeof four);
        UNROLLED for (int p = 0; p < PANELS; p += 2) {
            Line steps[2];
            weave((Line[]){*found[0], *found[1], *found[2], *found[3]}, p, steps);
            sums[p] = dot(sums[p], four, raised((Words)steps[0]));
            sums[p + 1] = dot(sums[p + 1], four, raised((Words)steps[1]));
            __asm__ volatile("" ::: "memory"); // load the lines again, and keep registers for sums
        }
    }
    Floats totals[PANELS];
    UNROLLED for (int p = 0; p < PANELS; p++) {
        totals[p] = __builtin_convertvector((Ints)sums[p], Floats) * load(block.scales + p * LANES);
    }
    finish(product, row, block.column, totals, block.scales + BLOCK, PANELS, false);
}

// For int8 weights with one scale a column.
static void multiply_gathered(Call *call, const Product *product, Block block, uint8_t *lists,
                              int64_t width) {
    const Product copy = *product;
    void *memory = scratch(call, (4 * copy.group_steps + 1) * sizeof(Line));
    if (!memory) return;
    Line *weights = __builtin_align_up(memory, CACHE_LINE);
    for (int64_t step = 0; step < copy.group_steps; step++) {
        Line lines[PANELS];
        UNROLLED for (int p = 0; p < PANELS; p++) {
            lines[p] = (Line)load_words(block.weights + p * block.panel_bytes + step * STEP_BYTES);
        }
        Line once[4], *twice = weights + 4 * step; // weaving three times changes nothing
        weave(lines, false, once), weave(lines, true, once + 2);
        weave(once, false, twice), weave(once, true, twice + 2);
    }
    for (int64_t row = 0; row < copy.rows; row++, lists += gathered_bytes(width))
        multiply_gathered_row(copy, block, weights, gathered_in(lists, width), row);
    free(memory);
}
