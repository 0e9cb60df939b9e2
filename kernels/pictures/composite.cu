#include "kernels/pictures/composite.h"
#include "kernels/pictures/page.cuh"

using lights = uint32_t[GP_PAGE_COLORS][GP_PAGE_SAMPLES];

template <gp_dtype D>
GP_DEVICE void add_channel(const gp_composite_kernel_args &a, int item, int channel, int y, int x,
                           lights &light) {
    auto samples = gp_page_load<D>(gp_channel_row(&a.image, D, item, channel, y), x);
    gp_tint tint = gp_tint_of(&a, item, channel);
#pragma unroll
    for (int i = 0; i < GP_PAGE_SAMPLES; i++) {
        uint32_t grey = gp_stretch_sample(tint.stretch, samples.at, D, i);
#pragma unroll
        for (int c = 0; c < GP_PAGE_COLORS; c++)
            light[c][i] =
                min(light[c][i] + grey * gp_color_part(tint.color, c), (uint32_t)GP_WHITE_LIGHT);
    }
}

#define ADD_CHANNEL(D, ...) add_channel<D>(__VA_ARGS__)

GP_KERNEL(composite_pages, gp_composite_kernel_args, GP_PAGE_THREADS, 3) {
    gp_page_draw_block(a.items, a.out, [&](int item, int y, int x) {
        lights light = {};
#pragma unroll 1
        for (int channel = 0; channel < a.image.span; channel++)
            GP_FOR_IMAGE_TYPE(a.image.dtype, ADD_CHANNEL, a, item, channel, y, x, light);
        gp_page_pixels pixels = {};
#pragma unroll
        for (int i = 0; i < GP_PAGE_SAMPLES; i++)
#pragma unroll
            for (int c = 0; c < GP_PAGE_COLORS; c++)
                pixels.at[i] = pixels.at[i] << 8 | (light[c][i] + 127) / 255;
        return pixels;
    });
}
