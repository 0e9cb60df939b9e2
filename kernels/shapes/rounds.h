/* Work that spreads from tile to tile until nothing changes. Every tile is visited in round 1, and
 * in later rounds only those that a visit of the round before has woken. */
#ifndef GP_KERNELS_ROUNDS_H
#define GP_KERNELS_ROUNDS_H

#include "kernels/common/types.h"

typedef struct {
    /* Zeros at first. The latest round for which any tile is awake; then that for each tile among
     * the even rounds, and again among the odd ones. */
    uint32_t *words;
    uint32_t across, down, depth; /* tiles of an item */
    uint32_t capacity;            /* items */
} gp_sweep_rounds;

GP_INLINE size_t gp_rounds_item_tiles(const gp_sweep_rounds *rounds) {
    return (size_t)rounds->across * rounds->down * rounds->depth;
}

GP_INLINE size_t gp_rounds_words(const gp_sweep_rounds *rounds) {
    return 1 + 2 * gp_rounds_item_tiles(rounds) * rounds->capacity;
}

typedef struct {
    uint32_t item, x, y, z;
} gp_round_tile;

GP_INLINE gp_round_tile gp_rounds_tile(const gp_sweep_rounds *rounds, uint32_t number) {
    uint32_t row = number / rounds->across, slice = row / rounds->down;
    gp_round_tile tile = {slice / rounds->depth, number % rounds->across, row % rounds->down,
                          slice % rounds->depth};
    return tile;
}

/* The word for a tile in a round. NULL if the tile lies outside its item. */
GP_INLINE uint32_t *gp_rounds_word(const gp_sweep_rounds *rounds, gp_round_tile tile,
                                   uint32_t round) {
    if (tile.x >= rounds->across || tile.y >= rounds->down || tile.z >= rounds->depth)
        return NULL;
    size_t slice = ((size_t)(round % 2) * rounds->capacity + tile.item) * rounds->depth + tile.z;
    return rounds->words + 1 + (slice * rounds->down + tile.y) * rounds->across + tile.x;
}

#endif
