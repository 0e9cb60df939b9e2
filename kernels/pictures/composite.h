/* Adds up the channels of an image, each stretched and in its colour. The inputs are the image and,
 * unless the stretches are given, its windows. The constants are a gp_tint for each channel. */
#ifndef GP_KERNELS_COMPOSITE_H
#define GP_KERNELS_COMPOSITE_H

#include "kernels/pictures/stretch.h"

typedef struct {
    gp_stretch stretch; /* unused if there are windows */
    uint32_t color;
} gp_tint;

typedef struct {
    bool rgb; /* the channels share one stretch */
} gp_composite_args;

typedef struct {
    gp_view image, windows, out;
    gp_items items;
    const gp_tint *tints;
    bool has_windows, rgb;
} gp_composite_kernel_args;

gp_composite_kernel_args gp_composite_kernel_args_of(const gp_call *call);

GP_INLINE gp_tint gp_tint_of(const gp_composite_kernel_args *a, int item, int channel) {
    gp_tint tint = a->tints[channel];
    if (a->has_windows)
        tint.stretch = gp_stretch_of(&a->windows, item, channel, a->rgb);
    return tint;
}

/* Light is a sum of grey levels times strengths of colour, which stops at white. It is rounded to a
 * level only at the end. */
enum { GP_WHITE_LIGHT = 255 * 255 };

GP_ISA_DECLARE(gp_whole_fn, gp_composite_whole);
extern const gp_op gp_op_composite;

#endif
