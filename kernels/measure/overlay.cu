#include "kernels/common/device.cuh"
#include "kernels/measure/overlay.h"

using pixels = gp_pack<uint8_t, GP_OVERLAY_SAMPLES>;

template <gp_dtype D>
GP_DEVICE gp_pack<gp_type_of<D>, GP_OVERLAY_SAMPLES> load_samples(const void *row, int x) {
    return gp_load_pack<GP_OVERLAY_SAMPLES>((const gp_type_of<D> *)row + x);
}

template <gp_dtype D>
GP_DEVICE void brighten(gp_stretch stretch, const void *row, int x, pixels &out) {
    auto samples = load_samples<D>(row, x);
#pragma unroll
    for (int i = 0; i < GP_OVERLAY_SAMPLES; i++) {
        uint8_t grey = gp_stretch_sample(stretch, samples.at, D, i);
        out.at[i] = GP_MAX(out.at[i], grey);
    }
}

template <gp_dtype D>
GP_DEVICE void outline(gp_outline_rows rows, int x, int channel, int colour, pixels &out) {
    auto above = load_samples<D>(rows.above, x), below = load_samples<D>(rows.below, x);
    auto own = load_samples<D>(rows.row, x);
    uint32_t left = gp_object_at(rows.row, D, rows.labelled, max(x - 1, 0));
    uint32_t after =
        gp_object_at(rows.row, D, rows.labelled, min(x + GP_OVERLAY_SAMPLES, rows.width - 1));
#pragma unroll
    for (int i = 0; i < GP_OVERLAY_SAMPLES; i++) {
        uint32_t object = gp_object_at(own.at, D, rows.labelled, i);
        uint32_t right =
            i + 1 < GP_OVERLAY_SAMPLES ? gp_object_at(own.at, D, rows.labelled, i + 1) : after;
        bool inner = left == object && (right == object || x + i + 1 >= rows.width) &&
                     gp_object_at(above.at, D, rows.labelled, i) == object &&
                     gp_object_at(below.at, D, rows.labelled, i) == object;
        if (object && !inner)
            out.at[i] = gp_outline_colour(object, channel, colour);
        left = object;
    }
}

#define BRIGHTEN(D, ...) brighten<D>(__VA_ARGS__)
#define OUTLINE(D, ...) outline<D>(__VA_ARGS__)

GP_KERNEL(overlay_planes, gp_overlay_kernel_args, GP_OVERLAY_THREADS) {
    int item = blockIdx.y, across = a.out.pitch / GP_OVERLAY_SAMPLES;
    int64_t thread = (int64_t)blockIdx.x * GP_OVERLAY_THREADS + threadIdx.x;
    if (a.out.map[item] < 0 || thread >= (int64_t)across * a.out.height)
        return;
    int y = (int)(thread / across), x = (int)(thread % across) * GP_OVERLAY_SAMPLES;
    pixels out = {};
    for (int c = 0; c < a.image.span; c++)
        if (gp_overlay_shows(&a, item, c))
            GP_FOR_TYPE(a.image.dtype, BRIGHTEN, gp_stretch_of(&a, item, c),
                        gp_channel_row(&a.image, item, c, y), x, out);
    for (int c = 0; c < a.objects.span; c++)
        GP_FOR_TYPE(a.objects.dtype, OUTLINE, gp_outline_rows_of(&a, item, c, y), x, c,
                    a.items[item].c, out);
    gp_store_pack((uint8_t *)gp_view_row(&a.out, item, y) + x, out);
}
