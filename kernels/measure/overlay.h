/* Draws outlines over a picture. The inputs are the image, a gp_stats whose extremes are its
 * black and white, and the labels or mask, each with an entry for every channel. An item is one of
 * the output's three colours. */
#ifndef GP_KERNELS_OVERLAY_H
#define GP_KERNELS_OVERLAY_H

#include "kernels/common/op.h"
#include "kernels/measure/moments.h"

typedef struct {
    bool rgb;      /* the image's channels are the output's */
    bool labelled; /* otherwise all that is not zero is one object */
} gp_overlay_args;

typedef struct {
    gp_view image, windows, objects, out;
    const gp_item *items;
    gp_overlay_args args;
} gp_overlay_kernel_args;

enum { GP_OVERLAY_THREADS = 256, GP_OVERLAY_SAMPLES = 16 /* for each thread */ };

typedef struct {
    double black, gain;
} gp_stretch;

GP_INLINE gp_overlay_kernel_args gp_overlay_kernel_args_of(const gp_call *call) {
    gp_overlay_kernel_args kernel_args = {call->in[0],    call->in[1],
                                          call->in[2],    call->out,
                                          call->items.at, *(const gp_overlay_args *)call->args};
    return kernel_args;
}

GP_INLINE const void *gp_channel_row(const gp_view *view, int item, int channel, int y) {
    return gp_plane_row(view, gp_view_entry(view, item, channel), y);
}

/* The channels of an RGB image share one contrast stretch, which keeps their hue. If black equals
 * white, everything above it is drawn white. */
GP_INLINE gp_stretch gp_stretch_of(const gp_overlay_kernel_args *a, int item, int channel) {
    double black = INFINITY, white = -INFINITY;
    for (int c = a->args.rgb ? 0 : channel; c <= (a->args.rgb ? 2 : channel); c++) {
        const gp_stats *window = (const gp_stats *)gp_channel_row(&a->windows, item, c, 0);
        black = window->min < black ? window->min : black;
        white = window->max > white ? window->max : white;
    }
    gp_stretch stretch = {black, white > black ? 255 / (white - black) : INFINITY};
    return stretch;
}

GP_INLINE bool gp_overlay_shows(const gp_overlay_kernel_args *a, int item, int channel) {
    return !a->args.rgb || channel == a->items[item].c;
}

GP_INLINE uint8_t gp_stretch_sample(gp_stretch stretch, const void *row, gp_dtype dtype, int x) {
    double grey = (gp_word_value(gp_word_at(row, dtype, x), dtype) - stretch.black) * stretch.gain;
    grey = grey > 0 ? grey + 0.5 : 0;
    return (uint8_t)(int32_t)(grey < 255 ? grey : 255);
}

/* The rows around one of a channel's. The image's edge repeats, so no outline runs along it. */
typedef struct {
    const void *above, *row, *below;
    int width;
    bool labelled;
} gp_outline_rows;

GP_INLINE gp_outline_rows gp_outline_rows_of(const gp_overlay_kernel_args *a, int item, int channel,
                                             int y) {
    const gp_view *view = &a->objects;
    gp_outline_rows rows = {gp_channel_row(view, item, channel, GP_MAX(y - 1, 0)),
                            gp_channel_row(view, item, channel, y),
                            gp_channel_row(view, item, channel, GP_MIN(y + 1, view->height - 1)),
                            view->width, a->args.labelled};
    return rows;
}

GP_INLINE uint32_t gp_object_at(const void *row, gp_dtype dtype, bool labelled, int x) {
    uint32_t word = gp_word_at(row, dtype, x);
    return labelled ? word : (dtype == GP_F32 ? word << 1 : word) != 0;
}

/* Red, green or blue of an object's colour. Hues start at yellow and step by the golden angle,
 * which keeps near numbers far apart; a little white keeps blue visible on black. */
GP_INLINE uint8_t gp_outline_colour(uint32_t object, int channel, int colour) {
    const int floor = 48;
    uint32_t turn = (object - 1 + (uint32_t)channel) * 0x61C88647U;
    int hue = ((int)((turn >> 16) * 1536 >> 16) + 256 + 1536 - 512 * colour) % 1536;
    int distance = GP_MIN(hue, 1536 - hue), strength = GP_MIN(GP_MAX(512 - distance, 0), 256);
    return (uint8_t)(floor + (255 - floor) * strength / 256);
}

/* Calls an inlined function with `dtype` as a constant. */
#define GP_FOR_TYPE(dtype, function, ...)                                                          \
    ((dtype) == GP_U8    ? function(GP_U8, __VA_ARGS__)                                            \
     : (dtype) == GP_U16 ? function(GP_U16, __VA_ARGS__)                                           \
     : (dtype) == GP_U32 ? function(GP_U32, __VA_ARGS__)                                           \
                         : function(GP_F32, __VA_ARGS__))

GP_ISA_DECLARE(gp_rows_fn, gp_overlay_rows);
extern const gp_op gp_op_overlay;

#endif
