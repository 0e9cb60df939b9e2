#include "kernels/common/vector.h"
#include "kernels/measure/overlay.h"

GP_INLINE void brighten_row(gp_dtype dtype, gp_stretch stretch, const void *in, uint8_t *out,
                            int width) {
#pragma omp simd
    for (int x = 0; x < width; x++) {
        uint8_t grey = gp_stretch_sample(stretch, in, dtype, x);
        out[x] = GP_MAX(out[x], grey);
    }
}

/* The object at `x` if that is on its rim, or else 0. */
GP_INLINE uint32_t outline_at(gp_outline_rows rows, gp_dtype dtype, int x) {
    uint32_t object = gp_object_at(rows.row, dtype, rows.labelled, x);
    bool inner =
        !object ||
        (gp_object_at(rows.above, dtype, rows.labelled, x) == object &&
         gp_object_at(rows.below, dtype, rows.labelled, x) == object &&
         gp_object_at(rows.row, dtype, rows.labelled, GP_MAX(x - 1, 0)) == object &&
         gp_object_at(rows.row, dtype, rows.labelled, GP_MIN(x + 1, rows.width - 1)) == object);
    return inner ? 0 : object;
}

enum { BLOCK = 32 };

/* Whether a block and all its neighbours are one sample, so that it has no outline. */
GP_INLINE bool is_flat(gp_dtype dtype, gp_outline_rows rows, int64_t first) {
    if (first == 0 || first + BLOCK >= rows.width)
        return false;
    size_t bytes = gp_dtype_bytes(dtype);
    const uint8_t *row = (const uint8_t *)rows.row + first * bytes, *left = row - bytes;
    const uint8_t *above = (const uint8_t *)rows.above + first * bytes;
    const uint8_t *below = (const uint8_t *)rows.below + first * bytes;
    uint8_t differs = 0;
    for (size_t i = 0; i < BLOCK * bytes; i++)
        differs |= (row[i] ^ above[i]) | (row[i] ^ below[i]) | (row[i] ^ left[i]) |
                   (row[i] ^ row[i + bytes]);
    return !differs;
}

GP_INLINE void outline_row(gp_dtype dtype, gp_outline_rows rows, int channel, int colour,
                           uint8_t *out) {
    for (int64_t first = 0; first < rows.width; first += BLOCK) {
        if (is_flat(dtype, rows, first))
            continue;
        for (int x = (int)first; x < GP_MIN(first + BLOCK, rows.width); x++) {
            uint32_t object = outline_at(rows, dtype, x);
            if (object)
                out[x] = gp_outline_colour(object, channel, colour);
        }
    }
}

void GP_ISA(gp_overlay_rows)(const gp_call *call, int item, int y0, int y1, void *scratch) {
    (void)scratch;
    gp_overlay_kernel_args a = gp_overlay_kernel_args_of(call);
    for (int y = y0; y < y1; y++) {
        uint8_t *out = gp_view_row(&a.out, item, y);
        memset(out, 0, (size_t)a.out.width);
        for (int c = 0; c < a.image.span; c++)
            if (gp_overlay_shows(&a, item, c))
                GP_FOR_TYPE(a.image.dtype, brighten_row, gp_stretch_of(&a, item, c),
                            gp_channel_row(&a.image, item, c, y), out, a.out.width);
        for (int c = 0; c < a.objects.span; c++)
            GP_FOR_TYPE(a.objects.dtype, outline_row, gp_outline_rows_of(&a, item, c, y), c,
                        a.items[item].c, out);
    }
}
