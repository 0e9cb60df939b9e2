#include "kernels/common/device.cuh"
#include "kernels/measure/objects/lookup.h"

/* The rows' padding is looked up too, which is harmless: any label finds its entry or a free one.
 */
GP_KERNEL(lookup_labels, gp_lookup_kernel_args, GP_LOOKUP_THREADS) {
    int item = blockIdx.y;
    int64_t first = ((int64_t)blockIdx.x * GP_LOOKUP_THREADS + threadIdx.x) * GP_LOOKUP_SAMPLES;
    if (a.out.map[item] < 0 || first >= (int64_t)a.out.pitch * a.out.height)
        return;
    const auto *entries = (const gp_lookup_entry *)gp_view_row(&a.entries, item, 0);
    auto labels =
        gp_load_pack<GP_LOOKUP_SAMPLES>((const uint32_t *)gp_view_row(&a.labels, item, 0) + first);
    gp_pack<uint32_t, GP_LOOKUP_SAMPLES> results;
#pragma unroll
    for (int i = 0; i < GP_LOOKUP_SAMPLES; i++)
        results.at[i] =
            i && labels.at[i] == labels.at[i - 1]
                ? results.at[i - 1]
                : gp_lookup_sample(entries, a.entries.width, labels.at[i], a.out.dtype == GP_F32);
    gp_store_pack((uint32_t *)gp_view_row(&a.out, item, 0) + first, results);
}
