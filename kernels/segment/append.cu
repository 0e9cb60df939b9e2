#include "kernels/common/block.cuh"
#include "kernels/segment/append.h"

GP_DEVICE size_t first_sample() {
    return ((size_t)blockIdx.x * GP_APPEND_THREADS + threadIdx.x) * GP_APPEND_SAMPLES;
}

GP_DEVICE uint32_t *own_samples(const gp_view &view) {
    return (uint32_t *)gp_view_row(&view, blockIdx.y, 0) + first_sample();
}

GP_DEVICE bool has_samples(const gp_append_kernel_args &a) {
    return a.out.map[blockIdx.y] >= 0 && first_sample() < (size_t)a.rows * a.out.pitch;
}

GP_KERNEL(append_find_highest, gp_append_kernel_args, GP_APPEND_THREADS) {
    uint32_t highest = 0;
    if (has_samples(a)) {
        auto labels = gp_load_pack<GP_APPEND_SAMPLES>(own_samples(a.first));
        int inside = a.out.width - (int)(first_sample() % a.out.pitch);
        for (int i = 0; i < GP_APPEND_SAMPLES; i++)
            highest = max(highest, i < inside ? labels.at[i] : 0);
    }
    highest = gp_block_max(highest);
    if (threadIdx.x == 0 && highest)
        atomicMax(&a.highest[blockIdx.y], highest);
}

GP_KERNEL(append_labels, gp_append_kernel_args, GP_APPEND_THREADS) {
    if (!has_samples(a))
        return;
    auto labels = gp_load_pack<GP_APPEND_SAMPLES>(own_samples(a.first));
    auto second = gp_load_pack<GP_APPEND_SAMPLES>(own_samples(a.second));
    for (int i = 0; i < GP_APPEND_SAMPLES; i++)
        labels.at[i] = gp_append_label(labels.at[i], second.at[i], a.highest[blockIdx.y]);
    gp_store_pack(own_samples(a.out), labels);
}
