/* Draws outlines and numbers over a picture. The inputs are the image; its windows, unless it is
 * stretched already; the labels or mask of each layer; and, if there are numbers, their ink. */
#ifndef GP_KERNELS_OVERLAY_H
#define GP_KERNELS_OVERLAY_H

#include "kernels/pictures/numbers.h"
#include "kernels/pictures/stretch.h"

enum { GP_OVERLAY_LAYERS = GP_MAX_INPUTS - 3 /* in one step */ };

typedef enum {
    GP_BACKDROP_GREY,     /* the brightest channel shows */
    GP_BACKDROP_RGB,      /* the image's channels are the output's */
    GP_BACKDROP_STRETCHED /* the same, with 0 to 255 as they are */
} gp_backdrop;

typedef struct {
    int32_t color;      /* 0xRRGGBB; negative if each object has its own */
    uint32_t first_hue; /* that of object 1 in the first channel */
} gp_layer;

typedef struct {
    gp_backdrop backdrop;
    int32_t layer_count;
    bool numbers;
    gp_layer layers[GP_OVERLAY_LAYERS];
} gp_overlay_args;

typedef struct {
    gp_view image, windows, objects[GP_OVERLAY_LAYERS], ink, out;
    gp_items items;
    gp_overlay_args args;
} gp_overlay_kernel_args;

gp_overlay_kernel_args gp_overlay_kernel_args_of(const gp_call *call);

GP_INLINE gp_stretch gp_backdrop_stretch(const gp_overlay_kernel_args *a, int item, int channel) {
    if (a->args.backdrop == GP_BACKDROP_STRETCHED)
        return gp_stretch_between(0, 255);
    return gp_stretch_of(&a->windows, item, channel, a->args.backdrop == GP_BACKDROP_RGB);
}

GP_INLINE bool gp_backdrop_is_copied(const gp_overlay_kernel_args *a) {
    return a->args.backdrop == GP_BACKDROP_STRETCHED && a->image.dtype == GP_U8;
}

/* The rows around one of a layer's channel. The image's edge repeats, so no outline runs along it.
 */
typedef struct {
    const void *above, *row, *below;
    int width;
    gp_layer layer; /* with the channel's own first hue */
} gp_outline_rows;

GP_INLINE gp_outline_rows gp_outline_rows_of(const gp_overlay_kernel_args *a, gp_dtype dtype,
                                             int item, int layer, int channel, int y) {
    const gp_view *view = &a->objects[layer];
    gp_outline_rows rows = {
        gp_channel_row(view, dtype, item, channel, GP_MAX(y - 1, 0)),
        gp_channel_row(view, dtype, item, channel, y),
        gp_channel_row(view, dtype, item, channel, GP_MIN(y + 1, view->height - 1)), view->width,
        a->args.layers[layer]};
    rows.layer.first_hue += (uint32_t)channel;
    return rows;
}

/* GP_U32 is labels. In other types, all that is not zero is one object. */
GP_INLINE uint32_t gp_object_at(const void *row, gp_dtype dtype, int x) {
    uint32_t word = gp_word_at(row, dtype, x);
    return dtype == GP_U32 ? word : (dtype == GP_F32 ? word << 1 : word) != 0;
}

/* How much of a primary colour a hue has, given how far round a wheel of 1536 steps it lies from
 * it, either way. A little white keeps blue visible on black. */
GP_INLINE uint32_t gp_hue_level(int away) {
    const uint32_t floor = 48;
    away = away < 0 ? -away : away;
    int strength = GP_MAX(512 - away, away - 1024);
    return floor + (255 - floor) * (uint32_t)GP_MIN(GP_MAX(strength, 0), 256) / 256;
}

/* Hues start at yellow and step by the golden angle, which keeps near numbers far apart. */
GP_INLINE uint32_t gp_outline_color(gp_layer layer, uint32_t object) {
    if (layer.color >= 0)
        return (uint32_t)layer.color;
    uint32_t turn = (object - 1 + layer.first_hue) * 0x61C88647U;
    int past_yellow = (int)((turn >> 16) * 1536 >> 16);
    return gp_hue_level(past_yellow - 1280) << 16 | gp_hue_level(past_yellow - 256) << 8 |
           gp_hue_level(past_yellow - 768);
}

GP_ISA_DECLARE(gp_whole_fn, gp_overlay_whole);
extern const gp_op gp_op_overlay;

#endif
