/* What the kernels that fill a portion of objects' totals share. */
#ifndef GP_KERNELS_SWEEPS_CUH
#define GP_KERNELS_SWEEPS_CUH

#include "kernels/measure/objects/measure.h"
#include "kernels/measure/objects/tiles.cuh"

/* Sweeps this warp's tile, if its item is in the portion. */
template <class Gatherer, class SetUp>
GP_DEVICE void gp_sweep_own_tile(const gp_measure_kernel_args &a, SetUp set_up) {
    int item = blockIdx.y;
    uint32_t at = blockIdx.x * (GP_INDEX_THREADS / 32) + threadIdx.x / 32;
    if (item >= *a.index.items.count || at >= gp_index_tiles(&a.index) ||
        (a.portion->next && gp_cursor_at(item, 0) >= a.portion->next))
        return;
    gp_tile tile(a.index, item, at);
    if (!tile.meets_range(a.index))
        return;
    Gatherer gatherer(a.index, tile, gp_totals_from(a.totals, a.index.ranges[item].start));
    set_up(gatherer);
    gp_sweep_tile(a.index, tile, gatherer);
}

/* Gives each raw row of the portion to a thread. */
template <class Visit>
GP_DEVICE void gp_each_raw_row(const gp_measure_kernel_args &a, Visit visit) {
    for (uint64_t row = blockIdx.x * GP_INDEX_THREADS + threadIdx.x; row < a.portion->rows;
         row += gridDim.x * GP_INDEX_THREADS)
        visit(gp_totals_from(a.totals, row));
}

#endif
