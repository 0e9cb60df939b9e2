/* Writes numbers: white digits in a black box. The input has a label at each place where one is
 * to be centred, and an entry for each of its channels. The output is GP_U32 *ink*: 0 where there
 * is none, odd for white and even for black. The rest of its bits rise with the place of the
 * number in raster order, and a pixel keeps the greatest, so the order of writing does not matter.
 * The constants are gp_digit_rows. */
#ifndef GP_KERNELS_NUMBERS_H
#define GP_KERNELS_NUMBERS_H

#include "kernels/pictures/page.h"

/* The font's sizes are in dots. Digits stand one dot apart, so a row of ten fits in 64 bits. */
enum { GP_DIGIT_WIDTH = 5, GP_DIGIT_HEIGHT = 7, GP_DIGIT_STEP = GP_DIGIT_WIDTH + 1 };
enum { GP_NUMBERS_MOST_SCALE = 6, GP_NUMBERS_THREADS = 256, GP_NUMBERS_SAMPLES = 4 };

/* For each row of the font, a bit for each dot of the ten digits side by side, from the lowest. */
void gp_digit_rows(uint64_t rows[GP_DIGIT_HEIGHT]);

typedef struct {
    int32_t scale; /* pixels along a dot */
} gp_numbers_args;

typedef struct {
    gp_view centres, out;
    const uint64_t *font;
    int32_t scale;
} gp_numbers_kernel_args;

gp_numbers_kernel_args gp_numbers_kernel_args_of(const gp_call *call);

GP_INLINE uint8_t gp_ink_level(uint32_t ink) {
    return ink & 1 ? 255 : 0;
}

GP_INLINE int gp_number_margin(int scale) {
    return (scale + 1) / 2;
}

GP_INLINE int gp_number_height(int scale) {
    return GP_DIGIT_HEIGHT * scale + 2 * gp_number_margin(scale);
}

GP_INLINE int gp_number_width(uint32_t label, int scale) {
    int dots = GP_DIGIT_WIDTH;
    for (; label >= 10; label /= 10)
        dots += GP_DIGIT_STEP;
    return dots * scale + 2 * gp_number_margin(scale);
}

/* The dots that are set in row `y` of a number's box. */
GP_INLINE uint64_t gp_number_dots(const gp_numbers_kernel_args *a, uint32_t label, int y) {
    y -= gp_number_margin(a->scale);
    if (y < 0 || y >= GP_DIGIT_HEIGHT * a->scale)
        return 0;
    uint64_t digits = a->font[y / a->scale], dots = 0;
    for (; label; label /= 10)
        dots = dots << GP_DIGIT_STEP |
               (digits >> label % 10 * GP_DIGIT_STEP & ((1 << GP_DIGIT_WIDTH) - 1));
    return dots;
}

/* The ink at a pixel of a box that is `width` wide, given the dots of its row. */
GP_INLINE uint32_t gp_number_ink(uint64_t dots, int y, int x, int width, int scale) {
    const int far = 1 << 10; /* beyond any box */
    uint32_t place = (uint32_t)((far - y) * 2 * far + far + width / 2 - x);
    /* Dots count from one before the digits. The product is an exact division within a box. */
    uint32_t dot =
        (uint32_t)((x + scale - gp_number_margin(scale)) * GP_CEIL_DIV(1 << 16, scale)) >> 16;
    return place << 1 | (uint32_t)(dots << 1 >> dot & 1);
}

GP_ISA_DECLARE(gp_whole_fn, gp_numbers_whole);
extern const gp_op gp_op_numbers;

#endif
