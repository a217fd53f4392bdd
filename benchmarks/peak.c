// For products.py: an instruction set's `dot` on registers alone, which only tall.h can beat.
// It is compiled as kernels/operators/all.c is.

// Returns the number of multiplications.
__attribute__((visibility("default"))) int64_t multiply_registers(int64_t rounds, Words *sums) {
    Words kept[TILE_VECTORS], weights = sums[0];
    memcpy(kept, sums, sizeof kept);
    for (int64_t round = 0; round < rounds; round++) {
        // Each sum gets inputs of its own, or the compiler would share one product among them.
        UNROLLED for (int n = 0; n < TILE_VECTORS; n++) {
            kept[n] = dot(kept[n], ((volatile uint32_t *)sums)[n % TILE_ROWS], weights);
        }
    }
    memcpy(sums, kept, sizeof kept);
    return rounds * TILE_VECTORS * sizeof weights;
}
