// Plain C, for any processor. It is the reference for what an instruction set must supply.
#pragma once

#include "../vectors.h"

enum {
    TILE_ROWS = 2,     // the most rows that are multiplied at once, up to 6
    TILE_VECTORS = 2,  // the most vectors of sums in a tile of several panels
    WEIGHT_OFFSET = 0, // 128 if `dot` takes unsigned weights, which are then raised by that
    SPARSE_COST = 5,   // of a row's step that sparse.h lists, in quarters of a row's step in a tile
    GATHER_COST = 7,   // of one that gather.h makes
};

// To each lane's sum, add four unsigned input bytes times that lane's four signed weight bytes.
// The quantizer limits the first two weights' sum, and the last two's, to 128, so that their
// products can be added in 16 bits.
INLINE Words dot(Words sums, uint32_t inputs, Words weights) {
    Words repeated = (Words){0} + inputs;
    Shorts evens = (Shorts)(repeated & 0x00ff00ff) * ((Shorts)weights << 8 >> 8);
    Shorts odds = (Shorts)(repeated >> 8 & 0x00ff00ff) * ((Shorts)weights >> 8);
    Ints pairs = (Ints)(evens + odds);
    return sums + (Words)((pairs << 16 >> 16) + (pairs >> 16));
}
