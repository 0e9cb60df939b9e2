#include "kernels/shapes/rounds.cuh"
#include "kernels/shapes/thin.h"

GP_DEVICE uint32_t word_before(const gp_thin_kernel_args &a, uint32_t item, uint32_t round,
                               uint32_t column, int y) {
    if (column >= a.rounds.across || y < 0 || y >= a.out.height)
        return 0;
    return round == 1 ? ((const uint32_t *)gp_view_row(&a.in, item, y))[column]
                      : __ldcg(gp_thin_column(&a, item, round - 1, column) + y);
}

/* Each lane holds a row. A tile that sleeps is the same in both copies: the first round writes
 * both, and a tile that changes wakes itself. */
GP_DEVICE unsigned visit(const gp_thin_kernel_args &a, gp_round_tile tile, uint32_t round) {
    int lane = threadIdx.x % 32, inside = lane - GP_THIN_PASSES;
    int y = tile.y * GP_THIN_GPU_ROWS + inside;
    uint32_t before = word_before(a, tile.item, round, tile.x, y);
    uint64_t row = gp_thin_with_margins(word_before(a, tile.item, round, tile.x - 1, y), before,
                                        word_before(a, tile.item, round, tile.x + 1, y));
    if (__any_sync(GP_ALL_LANES, before)) {
#pragma unroll
        for (int pass = 0; pass < GP_THIN_PASSES; pass++)
            row = gp_thin_row(__shfl_up_sync(GP_ALL_LANES, row, 1), row,
                              __shfl_down_sync(GP_ALL_LANES, row, 1), pass % 2);
    }
    uint32_t after = (uint32_t)(row >> 16), gone = 0;
    if (inside >= 0 && inside < GP_THIN_GPU_ROWS && y < a.out.height) {
        gone = before ^ after;
        gp_thin_column(&a, tile.item, round, tile.x)[y] = after;
        if (round == 1)
            gp_thin_column(&a, tile.item, 0, tile.x)[y] = after;
    }
    unsigned sides = GP_SIDE_SELF | (gone << (32 - GP_THIN_PASSES) != 0) * GP_SIDE_LEFT |
                     (gone >> (32 - GP_THIN_PASSES) != 0) * GP_SIDE_RIGHT |
                     (inside < GP_THIN_PASSES) * GP_SIDE_TOP |
                     (inside >= GP_THIN_GPU_ROWS - GP_THIN_PASSES) * GP_SIDE_BOTTOM;
    return gp_sides_of_warp(gone ? sides : 0);
}

GP_KERNEL(thin_rounds, gp_thin_kernel_args, GP_THIN_THREADS) {
    gp_run_rounds(a.rounds, *a.items,
                  [&](gp_round_tile tile, uint32_t round) { return visit(a, tile, round); });
}

GP_KERNEL(thin_paint, gp_thin_kernel_args, GP_THIN_THREADS) {
    unsigned index = blockIdx.x * GP_THIN_THREADS + threadIdx.x, per_row = a.out.pitch / 16;
    int y = index / per_row, x = index % per_row * 16;
    if (a.out.map[blockIdx.y] < 0 || y >= a.out.height)
        return;
    uint32_t bits = gp_thin_column(&a, blockIdx.y, 0, x / 32)[y] >> x % 32;
    gp_pack<uint8_t, 16> bytes;
#pragma unroll
    for (int i = 0; i < 16; i++)
        bytes.at[i] = bits >> i & 1 ? 255 : 0;
    gp_store_pack((uint8_t *)gp_view_row(&a.out, blockIdx.y, y) + x, bytes);
}
