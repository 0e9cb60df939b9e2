/* Windows of one pixel in each of a few planes. A thread takes 16 bytes of a row. The blocks go
 * through the items first, so that the planes which those share are still in cache. */
#include "kernels/common/device.cuh"
#include "kernels/rank/median.h"

/* By bubbling; the compiler drops what the middle does not depend on. */
template <int COUNT, bool HALVES>
GP_DEVICE uint32_t middle_of(uint32_t (&words)[COUNT]) {
#pragma unroll
    for (int end = COUNT - 1; end >= COUNT / 2; end--)
#pragma unroll
        for (int i = 0; i < end; i++) {
            uint32_t a = words[i], b = words[i + 1];
            words[i] = HALVES ? __vminu2(a, b) : min(a, b);
            words[i + 1] = HALVES ? __vmaxu2(a, b) : max(a, b);
        }
    return words[COUNT / 2];
}

template <int COUNT>
GP_DEVICE uint32_t median_of_words(const gp_pack<uint32_t, 4> (&packs)[COUNT], int i,
                                   gp_dtype dtype) {
    uint32_t words[COUNT], odd_bytes[COUNT];
#pragma unroll
    for (int k = 0; k < COUNT; k++) {
        uint32_t word = packs[k].at[i];
        words[k] = dtype == GP_U8 ? word & 0x00FF00FFU : gp_median_ordinal(word, dtype);
        odd_bytes[k] = word & 0xFF00FF00U;
    }
    if (dtype == GP_U8)
        return middle_of<COUNT, true>(words) | middle_of<COUNT, true>(odd_bytes);
    if (dtype == GP_U16)
        return middle_of<COUNT, true>(words);
    return gp_median_word(middle_of<COUNT, false>(words), dtype);
}

template <int COUNT>
GP_DEVICE void median_through(const gp_through_kernel_args &a) {
    __shared__ const char *planes[COUNT];
    const gp_view &out = a.planes.out;
    int item = blockIdx.x % a.capacity;
    if (out.map[item] < 0)
        return;
    if (threadIdx.x < COUNT) {
        gp_median_source source =
            gp_median_source_of(&a.planes.in, a.planes.items, item, a.planes.size);
        planes[threadIdx.x] = gp_median_row(&source, threadIdx.x, 0);
    }
    __syncthreads();
    int64_t first = (int64_t)(blockIdx.x / a.capacity) * GP_THROUGH_BLOCK_BYTES;
    int64_t end = min(first + GP_THROUGH_BLOCK_BYTES, out.plane_bytes);
    for (int64_t at = first + threadIdx.x * 16; at < end; at += GP_NETWORK_THREADS * 16) {
        gp_pack<uint32_t, 4> packs[COUNT], medians;
#pragma unroll
        for (int k = 0; k < COUNT; k++)
            packs[k] = gp_load_pack<4>((const uint32_t *)(planes[k] + at));
#pragma unroll
        for (int i = 0; i < 4; i++)
            medians.at[i] = out.dtype == GP_U16 ? median_of_words(packs, i, GP_U16)
                                                : median_of_words(packs, i, out.dtype);
        gp_store_pack((uint32_t *)((char *)gp_view_row(&out, item, 0) + at), medians);
    }
}

#define DEFINE(COUNT)                                                                              \
    GP_KERNEL(median_through_##COUNT, gp_through_kernel_args, GP_NETWORK_THREADS) {                \
        median_through<COUNT>(a);                                                                  \
    }
DEFINE(3) DEFINE(5) DEFINE(7) DEFINE(9)
