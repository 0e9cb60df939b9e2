/* Drawing pages on the GPU. Threads share nothing, and each pixel is written by one of them. */
#ifndef GP_KERNELS_PAGE_CUH
#define GP_KERNELS_PAGE_CUH

#include "kernels/common/device.cuh"
#include "kernels/pictures/page.h"

/* A thread's neighbouring pixels, each 0xRRGGBB. */
using gp_page_pixels = gp_pack<uint32_t, GP_PAGE_SAMPLES>;

template <gp_dtype D>
GP_DEVICE gp_pack<gp_type_of<D>, GP_PAGE_SAMPLES> gp_page_load(const void *row, int x) {
    return gp_load_pack<GP_PAGE_SAMPLES>((const gp_type_of<D> *)row + x);
}

/* Stores what draw(item, y, x) returns. The blocks of a page's items divide it between them. */
template <class Draw>
GP_DEVICE void gp_page_draw_block(const gp_items &items, const gp_view &out, Draw draw) {
    int item = blockIdx.y, across = out.pitch / GP_PAGE_SAMPLES;
    if (item >= *items.count)
        return;
    gp_page page = gp_page_of(&items, item);
    int64_t share = (int64_t)gridDim.x * GP_PAGE_THREADS, end = (int64_t)across * out.height;
    for (int64_t at = page.rank * share + (int64_t)blockIdx.x * GP_PAGE_THREADS + threadIdx.x;
         at < end; at += page.present * share) {
        /* Dividing 64 bits takes as long as drawing several pixels. */
        int y = (int)(at >> 32 ? at / across : (uint32_t)at / (uint32_t)across);
        int x = (int)(at - (int64_t)y * across) * GP_PAGE_SAMPLES;
        gp_page_pixels pixels = draw(item, y, x);
#pragma unroll
        for (int c = 0; c < GP_PAGE_COLORS; c++) {
            gp_pack<uint8_t, GP_PAGE_SAMPLES> parts;
#pragma unroll
            for (int i = 0; i < GP_PAGE_SAMPLES; i++)
                parts.at[i] = gp_color_part(pixels.at[i], c);
            if (page.items[c] >= 0)
                gp_store_pack((uint8_t *)gp_channel_row(&out, GP_U8, page.items[c], 0, y) + x,
                              parts);
        }
    }
}

#endif
