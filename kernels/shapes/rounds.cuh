/* The rounds of rounds.h in a cooperative kernel, with a warp for each visit. */
#ifndef GP_KERNELS_ROUNDS_CUH
#define GP_KERNELS_ROUNDS_CUH

#include "kernels/common/device.cuh"
#include "kernels/shapes/rounds.h"

/* The sides of a tile on which something has changed. */
enum : unsigned {
    GP_SIDE_LEFT = 1,
    GP_SIDE_RIGHT = 2,
    GP_SIDE_TOP = 4,
    GP_SIDE_BOTTOM = 8,
    GP_SIDE_SELF = 16, /* the tile itself needs another visit */
    GP_SIDE_FACES = 32 /* towards the slices before and after */
};

/* Each of 27 lanes wakes one tile, if all the sides that lead to it have changed. */
GP_DEVICE void gp_rounds_wake(const gp_sweep_rounds &rounds, gp_round_tile tile, unsigned sides,
                              uint32_t round) {
    int lane = threadIdx.x % 32, dx = lane % 3 - 1, dy = lane / 3 % 3 - 1, dz = lane / 9 - 1;
    unsigned needed = (dx < 0) * GP_SIDE_LEFT | (dx > 0) * GP_SIDE_RIGHT | (dy < 0) * GP_SIDE_TOP |
                      (dy > 0) * GP_SIDE_BOTTOM | (dz != 0) * GP_SIDE_FACES;
    needed = needed ? needed : GP_SIDE_SELF;
    uint32_t *word =
        gp_rounds_word(&rounds, {tile.item, tile.x + dx, tile.y + dy, tile.z + dz}, round);
    bool wakes = lane < 27 && word && (sides & needed) == needed;
    if (wakes)
        atomicMax(word, round);
    if (__any_sync(GP_ALL_LANES, wakes) && lane == 0 && __ldcg(rounds.words) < round)
        atomicMax(rounds.words, round);
}

/* All lanes call `visit(tile, round)` together, and it returns the same sides to each. Tiles are
 * dealt out in turn, so that those of a busy region go to different warps. */
template <class Visit>
GP_DEVICE void gp_run_rounds(const gp_sweep_rounds &rounds, int items, Visit visit) {
    uint64_t tiles = gp_rounds_item_tiles(&rounds) * items, warps = blockDim.x / 32 * gridDim.x;
    uint32_t warp = threadIdx.x / 32 * gridDim.x + blockIdx.x, lane = threadIdx.x % 32;
    for (uint32_t round = 1; round == 1 || __ldcg(rounds.words) >= round; round++) {
        const uint32_t *awake = gp_rounds_word(&rounds, {}, round);
        for (uint64_t first = warp; first < tiles; first += 32 * warps) {
            uint64_t own = first + lane * warps;
            bool due = own < tiles && (round == 1 || __ldcg(awake + own) == round);
            for (uint32_t rest = __ballot_sync(GP_ALL_LANES, due); rest; rest &= rest - 1) {
                gp_round_tile tile =
                    gp_rounds_tile(&rounds, (uint32_t)(first + (__ffs(rest) - 1) * warps));
                gp_rounds_wake(rounds, tile, visit(tile, round), round + 1);
            }
        }
        gp_grid_sync();
    }
}

GP_DEVICE unsigned gp_sides_of_warp(unsigned sides) {
    for (int width = 16; width; width /= 2)
        sides |= __shfl_xor_sync(GP_ALL_LANES, sides, width);
    return sides;
}

#endif
