#include "kernels/common/vector.h"
#include "kernels/pictures/composite.h"

enum { BLOCK = 2048 }; /* its light stays in the first cache */

GP_INLINE void stretch_block(gp_dtype dtype, gp_stretch stretch, const void *row, int64_t first,
                             int count, uint8_t *grey) {
    const char *in = (const char *)row + first * gp_dtype_bytes(dtype);
#pragma omp simd
    for (int i = 0; i < count; i++)
        grey[i] = gp_stretch_sample(stretch, in, dtype, i);
}

GP_INLINE void add_block(const uint8_t *grey, uint8_t strength, int count, uint16_t *light) {
#pragma omp simd
    for (int i = 0; i < count; i++) {
        uint16_t added = (uint16_t)(grey[i] * strength),
                 room = (uint16_t)(GP_WHITE_LIGHT - light[i]);
        light[i] += GP_MIN(added, room);
    }
}

GP_INLINE void store_block(const uint16_t *light, int count, uint8_t *out) {
#pragma omp simd
    for (int i = 0; i < count; i++)
        out[i] = (uint8_t)((uint16_t)(light[i] + 127) / 255);
}

static void draw_row(const void *kernel_args, int item, int y, uint8_t *const *out) {
    const gp_composite_kernel_args *a = kernel_args;
    _Alignas(64) uint16_t light[GP_PAGE_COLORS][BLOCK];
    _Alignas(64) uint8_t grey[BLOCK];
    for (int64_t first = 0; first < a->out.width; first += BLOCK) {
        int count = (int)GP_MIN(a->out.width - first, BLOCK);
        for (int c = 0; c < GP_PAGE_COLORS; c++)
            memset(light[c], 0, (size_t)count * sizeof **light);
        for (int channel = 0; channel < a->image.span; channel++) {
            gp_tint tint = gp_tint_of(a, item, channel);
            GP_FOR_IMAGE_TYPE(a->image.dtype, stretch_block, tint.stretch,
                              gp_channel_row(&a->image, a->image.dtype, item, channel, y), first,
                              count, grey);
            for (int c = 0; c < GP_PAGE_COLORS; c++)
                if (gp_color_part(tint.color, c))
                    add_block(grey, gp_color_part(tint.color, c), count, light[c]);
        }
        for (int c = 0; c < GP_PAGE_COLORS; c++)
            store_block(light[c], count, out[c] + first);
    }
}

void GP_ISA(gp_composite_whole)(const gp_call *call, gp_cpu *cpu) {
    gp_composite_kernel_args a = gp_composite_kernel_args_of(call);
    gp_page_draw(call, cpu, draw_row, &a);
}
