/* Each thread has one sample. All views have the same pitch, and the padding is worked on too. */
#include "kernels/common/device.cuh"
#include "kernels/projection/best.h"

GP_DEVICE bool find_place(const gp_best_kernel_args &a, int64_t &place) {
    place = (int64_t)blockIdx.x * GP_BEST_THREADS + threadIdx.x;
    return a.out.map[blockIdx.y] >= 0 && place < (int64_t)a.out.pitch * a.out.height;
}

GP_DEVICE void *plane_of(const gp_view &view, int entry = 0) {
    return gp_view_reached(&view, (int)blockIdx.y, entry);
}

GP_KERNEL(best_pair, gp_best_kernel_args, GP_BEST_THREADS) {
    int64_t place;
    if (find_place(a, place))
        ((uint64_t *)plane_of(a.out))[place] =
            gp_best_candidate(gp_word_at(plane_of(a.in), a.in.dtype, place),
                              gp_word_at(plane_of(a.score), a.score.dtype, place), a.score.dtype);
}

GP_KERNEL(best_fold, gp_best_kernel_args, GP_BEST_THREADS) {
    int64_t place;
    if (!find_place(a, place))
        return;
    uint64_t best = ((uint64_t *)plane_of(a.items[blockIdx.y].fresh ? a.in : a.out))[place];
    for (int p = 0; p < a.in.span && gp_view_entry(&a.in, (int)blockIdx.y, p) >= 0; p++)
        best = gp_best_of(best, ((uint64_t *)plane_of(a.in, p))[place]);
    ((uint64_t *)plane_of(a.out))[place] = best;
}

GP_KERNEL(best_take, gp_best_kernel_args, GP_BEST_THREADS) {
    int64_t place;
    if (find_place(a, place))
        gp_word_put(plane_of(a.out), a.out.dtype, place,
                    (uint32_t)((uint64_t *)plane_of(a.in))[place]);
}
