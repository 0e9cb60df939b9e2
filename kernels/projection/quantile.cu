/* Each thread has one pixel. */
#include "kernels/common/device.cuh"
#include "kernels/projection/quantile.h"

struct pixel {
    int item, y, x;
};

GP_DEVICE bool find_pixel(const gp_quantile_kernel_args &a, pixel &at) {
    int64_t index = (int64_t)blockIdx.x * GP_QUANTILE_THREADS + threadIdx.x;
    at = {(int)blockIdx.y, (int)(index / a.args.width), (int)(index % a.args.width)};
    return a.out.map[at.item] >= 0 && at.y < a.out.height;
}

/* Calls take(ordinal) for the pixel in each of the item's first planes. */
template <gp_dtype TYPE, class Take>
GP_DEVICE void each_typed(const gp_view &in, pixel at, int planes, Take take) {
    int64_t place = (int64_t)at.y * in.pitch + at.x;
#pragma unroll 4
    for (int p = 0; p < planes; p++)
        take(gp_quantile_ordinal(gp_view_reached(&in, at.item, p), TYPE, place));
}

template <class Take>
GP_DEVICE void each_ordinal(const gp_view &in, pixel at, int planes, Take take) {
    if (in.dtype == GP_U8)
        each_typed<GP_U8>(in, at, planes, take);
    else if (in.dtype == GP_U16)
        each_typed<GP_U16>(in, at, planes, take);
    else
        each_typed<GP_F32>(in, at, planes, take);
}

GP_KERNEL(quantile_whole, gp_quantile_kernel_args, GP_QUANTILE_THREADS) {
    pixel at;
    if (!find_pixel(a, at))
        return;
    uint32_t samples = 0, lower = 0;
    each_ordinal(a.in, at, a.in.span, [&](uint32_t own) { samples += own != GP_QUANTILE_NAN; });
    uint32_t rank = gp_quantile_rank(a.args.share, samples);
    for (int bit = 8 * (int)gp_dtype_bytes(a.in.dtype) - 1; bit >= 0; bit--) {
        uint32_t count = 0, bound = gp_quantile_bound(lower, 0, bit);
        each_ordinal(a.in, at, a.in.span, [&](uint32_t own) { count += own <= bound; });
        lower |= (uint32_t)(count <= rank) << bit;
    }
    uint32_t count = 0, next = GP_QUANTILE_NAN;
    each_ordinal(a.in, at, a.in.span, [&](uint32_t own) {
        count += own <= lower;
        next = own > lower && own < next ? own : next;
    });
    ((float *)gp_view_row(&a.out, at.item, at.y))[at.x] =
        gp_quantile_value(&a.args, samples, lower, count > rank + 1 ? lower : next);
}

GP_KERNEL(quantile_count, gp_quantile_kernel_args, GP_QUANTILE_THREADS) {
    pixel at;
    if (!find_pixel(a, at))
        return;
    uint32_t *row = (uint32_t *)gp_view_row(&a.out, at.item, at.y);
    uint32_t fields[GP_QUANTILE_FIELDS], bounds[GP_QUANTILE_DIGITS];
    bool fresh = a.items[at.item].fresh;
#pragma unroll
    for (int f = 0; f < GP_QUANTILE_FIELDS; f++)
        fields[f] = fresh ? 0 : gp_quantile_field(row, a.args.width, f, at.x);
    if (fresh) {
        gp_quantile_start(&a.args, (const uint32_t *)gp_view_row(&a.before, at.item, at.y), at.x,
                          &fields[GP_QUANTILE_PREFIX], &fields[GP_QUANTILE_SAMPLES]);
        fields[GP_QUANTILE_ABOVE] = GP_QUANTILE_NAN;
    }
#pragma unroll
    for (int d = 0; d < GP_QUANTILE_DIGITS; d++)
        bounds[d] = gp_quantile_bound(fields[GP_QUANTILE_PREFIX], d, a.args.shift);
    each_ordinal(a.in, at, gp_planes_listed(&a.in, at.item), [&](uint32_t own) {
#pragma unroll
        for (int d = 0; d < GP_QUANTILE_DIGITS; d++)
            fields[d] += own <= bounds[d];
        if (own > bounds[GP_QUANTILE_DIGITS - 1] && own < fields[GP_QUANTILE_ABOVE])
            fields[GP_QUANTILE_ABOVE] = own;
    });
#pragma unroll
    for (int f = 0; f < GP_QUANTILE_FIELDS; f++)
        row[(int64_t)f * a.args.width + at.x] = fields[f];
}

GP_KERNEL(quantile_finish, gp_quantile_kernel_args, GP_QUANTILE_THREADS) {
    pixel at;
    if (find_pixel(a, at))
        ((float *)gp_view_row(&a.out, at.item, at.y))[at.x] =
            gp_quantile_finish(&a.args, (const uint32_t *)gp_view_row(&a.in, at.item, at.y), at.x);
}
