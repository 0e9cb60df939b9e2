#include "kernels/edges/forest.cuh"

constexpr int THREADS = GP_HYSTERESIS_THREADS;

/* A bound on the flood, so that a winding edge does not hold up its warp; round 2 does the rest. */
constexpr int FLOOD_STEPS = 24;

/* Where a thread stands among `across` columns, or a row past the end if it has no work. */
struct thread_place {
    int column, y;
};

GP_DEVICE thread_place place_of(const gp_hysteresis_kernel_args &a, unsigned index,
                                unsigned across) {
    return {(int)(index % across),
            a.out.map[blockIdx.y] < 0 ? a.out.height : (int)(index / across)};
}

/* A warp floods 32 rows of one word. */
GP_KERNEL(hysteresis_flood, gp_hysteresis_kernel_args, THREADS) {
    gp_edge_forest forest = gp_edge_forest_of(a.scratch, &a.out, blockIdx.y);
    thread_place tile = place_of(a, blockIdx.x * (THREADS / 32) + threadIdx.x / 32, forest.across);
    if (tile.y >= GP_CEIL_DIV(forest.height, 32))
        return;
    int y = 32 * tile.y + threadIdx.x % 32;
    gp_pack<uint32_t, 2> ridges = {};
    if (y < forest.height)
        ridges =
            gp_load_pack<2>((const uint32_t *)gp_view_row(&a.in, blockIdx.y, y) + 2 * tile.column);
    uint32_t weak = ridges.at[0], strong = ridges.at[1];
    for (int step = 0; step < FLOOD_STEPS; step++) {
        uint32_t around = strong | __shfl_up_sync(GP_ALL_LANES, strong, 1) |
                          __shfl_down_sync(GP_ALL_LANES, strong, 1);
        uint32_t reached = gp_bits_widen(around) & weak;
        if (!__any_sync(GP_ALL_LANES, reached != strong))
            break;
        strong = reached | (weak & ~(weak + reached));
    }
    if (y < forest.height)
        gp_edge_plant(forest, (int64_t)y * forest.across + tile.column, weak, strong);
}

GP_KERNEL(hysteresis_join, gp_hysteresis_kernel_args, THREADS) {
    gp_edge_forest forest = gp_edge_forest_of(a.scratch, &a.out, blockIdx.y);
    unsigned word = blockIdx.x * THREADS + threadIdx.x;
    thread_place at = place_of(a, word, forest.across);
    if (at.y < forest.height && forest.words[word].pending)
        gp_edge_join(forest, at.column, at.y);
}

/* A thread writes half a word. */
GP_KERNEL(hysteresis_mask, gp_hysteresis_kernel_args, THREADS) {
    gp_edge_forest forest = gp_edge_forest_of(a.scratch, &a.out, blockIdx.y);
    thread_place at = place_of(a, blockIdx.x * THREADS + threadIdx.x, a.out.pitch / 16);
    if (at.y >= forest.height)
        return;
    int shift = at.column % 2 * 16;
    int64_t word = (int64_t)at.y * forest.across + at.column / 2;
    uint32_t edges = gp_edge_resolve(forest, word, 0xFFFFU << shift) >> shift;
    gp_pack<uint32_t, 4> bytes;
#pragma unroll
    for (int i = 0; i < 4; i++)
        bytes.at[i] = gp_bits_bytes(edges >> 4 * i);
    gp_store_pack((uint32_t *)gp_view_row(&a.out, blockIdx.y, at.y) + 4 * at.column, bytes);
}
