/* Most words need nothing but to be read, so each thread loads a column of them at once. */
#include "kernels/edges/forest.cuh"

constexpr int THREADS = GP_HYSTERESIS_THREADS;

/* A bound on the flood, so that a winding edge does not hold up its warp; round 2 does the rest. */
constexpr int FLOOD_SWEEPS = 4;

/* Where a thread's rows start among `across` columns, or a row past the end if it has no work. */
struct thread_place {
    int column, y;
};

GP_DEVICE thread_place place_of(const gp_hysteresis_kernel_args &a, unsigned across, int rows) {
    unsigned index = blockIdx.x * THREADS + threadIdx.x;
    return {(int)(index % across),
            a.out.map[blockIdx.y] < 0 ? a.out.height : (int)(index / across) * rows};
}

/* `reached` is a part of `weak`, and grows to the high ends of its runs. */
GP_DEVICE uint32_t run_upwards(uint32_t weak, uint32_t reached) {
    return reached | (weak & ~(weak + reached));
}

/* Floods a row from itself and its neighbours. Gives the bits that it gained. */
template <bool UPWARDS>
GP_DEVICE uint32_t flood_row(uint32_t weak, uint32_t *strong) {
    uint32_t before = *strong, reached = gp_bits_widen(strong[-1] | before | strong[1]) & weak;
    *strong =
        UPWARDS ? run_upwards(weak, reached) : __brev(run_upwards(__brev(weak), __brev(reached)));
    return *strong ^ before;
}

/* A thread floods a tile that is one word wide, from the strong bits in, above and below it. */
GP_KERNEL(hysteresis_flood, gp_hysteresis_kernel_args, THREADS) {
    constexpr int ROWS = GP_HYSTERESIS_FLOOD_ROWS;
    gp_edge_forest forest = gp_edge_forest_of(a.scratch, &a.out, blockIdx.y);
    thread_place at = place_of(a, forest.across, ROWS);
    if (at.y >= forest.height)
        return;
    const uint32_t *column = (const uint32_t *)gp_view_row(&a.in, blockIdx.y, 0) + 2 * at.column;
    uint32_t weak[ROWS + 2], strong[ROWS + 2], unsettled = 0;
#pragma unroll
    for (int row = 0; row < ROWS + 2; row++) {
        int y = at.y + row - 1;
        gp_pack<uint32_t, 2> ridges = {};
        if ((unsigned)y < (unsigned)forest.height)
            ridges = gp_load_pack<2>(column + (int64_t)y * a.in.pitch);
        weak[row] = ridges.at[0];
        strong[row] = ridges.at[1];
        unsettled |= weak[row] ^ strong[row];
    }
#pragma unroll 1
    for (int sweep = 0; unsettled && sweep < FLOOD_SWEEPS; sweep++) {
        unsettled = 0;
#pragma unroll
        for (int row = 1; row <= ROWS; row++)
            unsettled |= flood_row<true>(weak[row], strong + row);
#pragma unroll
        for (int row = ROWS; row >= 1; row--)
            unsettled |= flood_row<false>(weak[row], strong + row);
    }
#pragma unroll
    for (int row = 0; row < ROWS; row++)
        if (at.y + row < forest.height)
            gp_edge_plant(forest, (int64_t)(at.y + row) * forest.across + at.column, weak[row + 1],
                          strong[row + 1]);
}

GP_KERNEL(hysteresis_join, gp_hysteresis_kernel_args, THREADS) {
    gp_edge_forest forest = gp_edge_forest_of(a.scratch, &a.out, blockIdx.y);
    thread_place at = place_of(a, forest.across, GP_HYSTERESIS_ROWS);
    uint32_t pending_rows = 0;
#pragma unroll
    for (int row = 0; row < GP_HYSTERESIS_ROWS; row++)
        pending_rows |= (gp_edge_word_at(forest, at.column, at.y + row).pending != 0) << row;
    for (; pending_rows; pending_rows &= pending_rows - 1)
        gp_edge_join(forest, at.column, at.y + gp_lowest_bit(pending_rows));
}

/* A thread writes halves of words. */
GP_KERNEL(hysteresis_mask, gp_hysteresis_kernel_args, THREADS) {
    gp_edge_forest forest = gp_edge_forest_of(a.scratch, &a.out, blockIdx.y);
    thread_place at = place_of(a, a.out.pitch / 16, GP_HYSTERESIS_ROWS);
    if (at.y >= forest.height)
        return;
    int column = at.column / 2, shift = at.column % 2 * 16;
    uint8_t *out = (uint8_t *)gp_view_row(&a.out, blockIdx.y, at.y) + 16 * at.column;
    gp_edge_word words[GP_HYSTERESIS_ROWS];
#pragma unroll
    for (int row = 0; row < GP_HYSTERESIS_ROWS; row++)
        words[row] = gp_edge_word_at(forest, column, at.y + row);
#pragma unroll
    for (int row = 0; row < GP_HYSTERESIS_ROWS; row++) {
        int64_t word = (int64_t)(at.y + row) * forest.across + column;
        uint32_t edges = gp_edge_resolve(forest, word, words[row], 0xFFFFU << shift) >> shift;
        gp_pack<uint32_t, 4> bytes;
#pragma unroll
        for (int i = 0; i < 4; i++)
            bytes.at[i] = gp_bits_bytes(edges >> 4 * i);
        if (at.y + row < forest.height)
            gp_store_pack((uint32_t *)(out + (int64_t)row * a.out.pitch), bytes);
    }
}
