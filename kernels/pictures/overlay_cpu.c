#include "kernels/common/vector.h"
#include "kernels/pictures/overlay.h"

enum { BLOCK = 32 };

GP_INLINE void brighten_row(gp_dtype dtype, gp_stretch stretch, const void *in, uint8_t *out,
                            int width) {
#pragma omp simd
    for (int x = 0; x < width; x++) {
        uint8_t grey = gp_stretch_sample(stretch, in, dtype, x);
        out[x] = GP_MAX(out[x], grey);
    }
}

/* The brightest of the channels from `first` to before `end`. */
static void stretch_channels(const gp_overlay_kernel_args *a, int item, int first, int end, int y,
                             uint8_t *out) {
    memset(out, 0, (size_t)a->out.width);
    for (int c = first; c < end; c++)
        GP_FOR_IMAGE_TYPE(a->image.dtype, brighten_row, gp_backdrop_stretch(a, item, c),
                          gp_channel_row(&a->image, a->image.dtype, item, c, y), out, a->out.width);
}

static void draw_backdrop(const gp_overlay_kernel_args *a, int item, int y, uint8_t *const *out) {
    for (int c = 0; c < GP_PAGE_COLORS; c++) {
        if (gp_backdrop_is_copied(a))
            memcpy(out[c], gp_channel_row(&a->image, a->image.dtype, item, c, y),
                   (size_t)a->out.width);
        else if (a->args.backdrop != GP_BACKDROP_GREY)
            stretch_channels(a, item, c, c + 1, y, out[c]);
        else if (c == 0)
            stretch_channels(a, item, 0, a->image.span, y, out[c]);
        else
            memcpy(out[c], out[0], (size_t)a->out.width);
    }
}

GP_INLINE uint32_t is_on_rim(gp_dtype dtype, gp_outline_rows rows, int left, int x, int right) {
    uint32_t object = gp_object_at(rows.row, dtype, x);
    uint32_t differs = (gp_object_at(rows.above, dtype, x) ^ object) |
                       (gp_object_at(rows.below, dtype, x) ^ object) |
                       (gp_object_at(rows.row, dtype, left) ^ object) |
                       (gp_object_at(rows.row, dtype, right) ^ object);
    return (object != 0) & (differs != 0);
}

/* Whether a block and all its neighbours are one sample, so that it has no outline. */
GP_INLINE bool is_flat(gp_dtype dtype, gp_outline_rows rows, int64_t first) {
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

/* A bit for each pixel of a block that is on its object's rim. */
GP_INLINE uint32_t rim_bits(gp_dtype dtype, gp_outline_rows rows, int first) {
    uint32_t bits = 0;
    if (first == 0 || rows.width - first <= BLOCK) {
        for (int i = 0, x = first; i < BLOCK && x < rows.width; i++, x++)
            bits |= is_on_rim(dtype, rows, GP_MAX(x - 1, 0), x, GP_MIN(x + 1, rows.width - 1)) << i;
    } else if (!is_flat(dtype, rows, first)) {
#pragma omp simd reduction(| : bits)
        for (int i = 0; i < BLOCK; i++)
            bits |= is_on_rim(dtype, rows, first + i - 1, first + i, first + i + 1) << i;
    }
    return bits;
}

GP_INLINE void outline_row(gp_dtype dtype, gp_outline_rows rows, uint8_t *const *out) {
    for (int64_t first = 0; first < rows.width; first += BLOCK)
        for (uint32_t bits = rim_bits(dtype, rows, (int)first); bits; bits &= bits - 1) {
            int x = (int)first + __builtin_ctz(bits);
            uint32_t color = gp_outline_color(rows.layer, gp_object_at(rows.row, dtype, x));
            for (int c = 0; c < GP_PAGE_COLORS; c++)
                out[c][x] = gp_color_part(color, c);
        }
}

static void write_numbers(const uint32_t *ink, int width, uint8_t *const *out) {
    uint8_t *red = out[0], *green = out[1], *blue = out[2];
#pragma omp simd
    for (int x = 0; x < width; x++) {
        uint8_t kept = ink[x] ? 0 : 255, level = gp_ink_level(ink[x]);
        red[x] = (red[x] & kept) | level;
        green[x] = (green[x] & kept) | level;
        blue[x] = (blue[x] & kept) | level;
    }
}

static void draw_row(const void *kernel_args, int item, int y, uint8_t *const *out) {
    const gp_overlay_kernel_args *a = kernel_args;
    draw_backdrop(a, item, y, out);
    for (int layer = 0; layer < a->args.layer_count; layer++)
        for (int c = 0; c < a->objects[layer].span; c++)
            GP_FOR_TYPE(a->objects[layer].dtype, outline_row,
                        gp_outline_rows_of(a, a->objects[layer].dtype, item, layer, c, y), out);
    if (a->args.numbers)
        write_numbers(gp_view_row(&a->ink, item, y), a->out.width, out);
}

void GP_ISA(gp_overlay_whole)(const gp_call *call, gp_cpu *cpu) {
    gp_overlay_kernel_args a = gp_overlay_kernel_args_of(call);
    gp_page_draw(call, cpu, draw_row, &a);
}
