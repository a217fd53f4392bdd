// For cycles.py: each function holds one inner loop of the products.
// It is compiled as kernels/operators/all.c is.
#include "../kernels/operators/head.h"

void one_row(const Product *product, Block *block) {
    multiply_rows(product, block, 0, 1, false);
}

void four_rows(const Product *product, Block *block) {
    multiply_rows(product, block, 0, MIN(4, TILE_ROWS), false);
}

void many_rows(const Product *product, Block *block) {
#ifdef TALL_ROWS
    multiply_tall_tile(*product, *block, (const Words *)block->weights, 0, 0);
#else
    multiply_rows(product, block, 0, TILE_ROWS, false);
#endif
}

void one_row_of_4_bits(const Product *product, Block *block) {
    multiply_rows(product, block, 0, 1, true);
}

void four_rows_of_4_bits(const Product *product, Block *block) {
    multiply_rows(product, block, 0, MIN(4, TILE_ROWS), true);
}

void sparse(const Product *product, Block *block, const uint16_t *lists) {
    multiply_listed(*product, *block, lists, 0, false, false);
}

void gathered(const Product *product, Block *block, Gathered *row) {
    multiply_gathered_row(*product, *block, (const Line *)block->weights, *row, 0);
}

int32_t a_candidate(const int16_t *levels, const int8_t *row, int64_t width) {
    return dot_row(levels, row, width);
}
