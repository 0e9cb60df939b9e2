#include "kernels/pictures/overlay.h"
#include "kernels/pictures/page.cuh"

template <gp_dtype D>
GP_DEVICE void brighten(const gp_overlay_kernel_args &a, int item, int channel, int y, int x,
                        gp_page_pixels &out) {
    auto samples = gp_page_load<D>(gp_channel_row(&a.image, D, item, channel, y), x);
    gp_stretch stretch = gp_backdrop_stretch(&a, item, channel);
    bool grey = a.args.backdrop == GP_BACKDROP_GREY;
#pragma unroll
    for (int i = 0; i < GP_PAGE_SAMPLES; i++) {
        uint32_t level = gp_stretch_sample(stretch, samples.at, D, i);
        out.at[i] = grey ? max(out.at[i], level * 0x010101U) : out.at[i] << 8 | level;
    }
}

template <gp_dtype D>
GP_DEVICE void outline(const gp_overlay_kernel_args &a, int item, int layer, int channel, int y,
                       int x, gp_page_pixels &out) {
    gp_outline_rows rows = gp_outline_rows_of(&a, D, item, layer, channel, y);
    auto above = gp_page_load<D>(rows.above, x), below = gp_page_load<D>(rows.below, x);
    auto own = gp_page_load<D>(rows.row, x);
    uint32_t left = gp_object_at(rows.row, D, max(x - 1, 0));
    uint32_t after = gp_object_at(rows.row, D, min(x + GP_PAGE_SAMPLES, rows.width - 1));
    uint32_t outlined[GP_PAGE_SAMPLES], highest = 0;
#pragma unroll
    for (int i = 0; i < GP_PAGE_SAMPLES; i++) {
        uint32_t object = gp_object_at(own.at, D, i);
        uint32_t right = i + 1 < GP_PAGE_SAMPLES ? gp_object_at(own.at, D, i + 1) : after;
        uint32_t differs = (left ^ object) | (i + 1 < rows.width - x ? right ^ object : 0) |
                           (gp_object_at(above.at, D, i) ^ object) |
                           (gp_object_at(below.at, D, i) ^ object);
        outlined[i] = differs ? object : 0;
        highest = max(highest, outlined[i]);
        left = object;
    }
    /* A thread seldom meets two outlines, so it works out each colour once. */
    while (highest) {
        uint32_t color = gp_outline_color(rows.layer, highest), next = 0;
#pragma unroll
        for (int i = 0; i < GP_PAGE_SAMPLES; i++) {
            out.at[i] = outlined[i] == highest ? color : out.at[i];
            next = max(next, outlined[i] < highest ? outlined[i] : 0);
        }
        highest = next;
    }
}

#define BRIGHTEN(D, ...) brighten<D>(__VA_ARGS__)
#define OUTLINE(D, ...) outline<D>(__VA_ARGS__)

GP_DEVICE gp_page_pixels backdrop(const gp_overlay_kernel_args &a, int item, int y, int x) {
    gp_page_pixels out = {};
    if (gp_backdrop_is_copied(&a)) {
#pragma unroll
        for (int c = 0; c < GP_PAGE_COLORS; c++) {
            auto levels = gp_page_load<GP_U8>(gp_channel_row(&a.image, GP_U8, item, c, y), x);
#pragma unroll
            for (int i = 0; i < GP_PAGE_SAMPLES; i++)
                out.at[i] = out.at[i] << 8 | levels.at[i];
        }
        return out;
    }
    int channels = a.args.backdrop == GP_BACKDROP_GREY ? a.image.span : (int)GP_PAGE_COLORS;
#pragma unroll 1
    for (int c = 0; c < channels; c++)
        GP_FOR_IMAGE_TYPE(a.image.dtype, BRIGHTEN, a, item, c, y, x, out);
    return out;
}

GP_DEVICE void write_numbers(const void *row, int x, gp_page_pixels &out) {
    auto ink = gp_page_load<GP_U32>(row, x);
#pragma unroll
    for (int i = 0; i < GP_PAGE_SAMPLES; i++)
        if (ink.at[i])
            out.at[i] = gp_ink_level(ink.at[i]) * 0x010101U;
}

GP_KERNEL(overlay_pages, gp_overlay_kernel_args, GP_PAGE_THREADS, 4) {
    gp_page_draw_block(a.items, a.out, [&](int item, int y, int x) {
        gp_page_pixels out = backdrop(a, item, y, x);
#pragma unroll 1
        for (int layer = 0; layer < a.args.layer_count; layer++)
#pragma unroll 1
            for (int c = 0; c < a.objects[layer].span; c++)
                GP_FOR_TYPE(a.objects[layer].dtype, OUTLINE, a, item, layer, c, y, x, out);
        if (a.args.numbers)
            write_numbers(gp_channel_row(&a.ink, GP_U32, item, 0, y), x, out);
        return out;
    });
}
