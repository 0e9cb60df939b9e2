#include "kernels/common/device.cuh"
#include "kernels/measure/overlay.h"

GP_KERNEL(overlay_planes, gp_overlay_launch, GP_OVERLAY_THREADS) {
    int item = blockIdx.y, across = a.out.pitch / GP_OVERLAY_SAMPLES;
    int64_t thread = (int64_t)blockIdx.x * GP_OVERLAY_THREADS + threadIdx.x;
    if (a.out.map[item] < 0 || thread >= (int64_t)across * a.out.height)
        return;
    int y = (int)(thread / across), x = (int)(thread % across) * GP_OVERLAY_SAMPLES;
    gp_pack<uint8_t, GP_OVERLAY_SAMPLES> result = {};
    for (int c = 0; c < a.image.span; c++) {
        if (!gp_overlay_shows(&a, item, c))
            continue;
        gp_stretch stretch = gp_stretch_of(&a, item, c);
        const void *row = gp_channel_row(&a.image, item, c, y);
#pragma unroll
        for (int i = 0; i < GP_OVERLAY_SAMPLES; i++) {
            uint8_t grey = gp_stretch_sample(stretch, row, a.image.dtype, x + i);
            result.at[i] = GP_MAX(result.at[i], grey);
        }
    }
    for (int c = 0; c < a.objects.span; c++) {
        gp_outline_rows rows = gp_outline_rows_of(&a, item, c, y);
#pragma unroll
        for (int i = 0; i < GP_OVERLAY_SAMPLES; i++)
            if (uint32_t object = gp_outline_at(rows, a.objects.dtype, x + i))
                result.at[i] = gp_outline_colour(object, c, a.items[item].c);
    }
    gp_store((uint8_t *)gp_view_row(&a.out, item, y) + x, result);
}
