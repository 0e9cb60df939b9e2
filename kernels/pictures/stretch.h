/* The contrast of a picture: which samples are black and which are white. */
#ifndef GP_KERNELS_STRETCH_H
#define GP_KERNELS_STRETCH_H

#include "kernels/measure/moments.h"
#include "kernels/pictures/page.h"

typedef struct {
    double black, gain;
} gp_stretch;

/* If black equals white, everything above it is drawn white. */
GP_INLINE gp_stretch gp_stretch_between(double black, double white) {
    gp_stretch stretch = {black, white > black ? 255 / (white - black) : INFINITY};
    return stretch;
}

/* `windows` has a gp_stats for each channel, whose extremes are its black and white. The channels
 * of an RGB image share one stretch, which keeps their hue. */
GP_INLINE gp_stretch gp_stretch_of(const gp_view *windows, int item, int channel, bool rgb) {
    const gp_stats *own = (const gp_stats *)gp_view_reached(windows, item, channel);
    double black = rgb ? INFINITY : own->min, white = rgb ? -INFINITY : own->max;
    for (int c = 0; rgb && c < GP_PAGE_COLORS; c++) {
        const gp_stats *window = (const gp_stats *)gp_view_reached(windows, item, c);
        black = window->min < black ? window->min : black;
        white = window->max > white ? window->max : white;
    }
    return gp_stretch_between(black, white);
}

/* NaN is black. */
GP_INLINE uint8_t gp_stretch_sample(gp_stretch stretch, const void *row, gp_dtype dtype, int x) {
    double grey = (gp_word_value(gp_word_at(row, dtype, x), dtype) - stretch.black) * stretch.gain;
#ifdef __CUDA_ARCH__
    /* This conversion saturates, and makes NaN the lowest integer. */
    return (uint8_t)min(max(__double2int_rz(grey + 0.5), 0), 255);
#else
    grey = grey > 0 ? grey + 0.5 : 0;
    return (uint8_t)(int32_t)(grey < 255 ? grey : 255);
#endif
}

#endif
