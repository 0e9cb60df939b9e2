/* The colours in which an image's channels are shown: their own, or else grey for one channel and
 * those of a fixed palette for more. */
#ifndef GP_BASE_PALETTE_H
#define GP_BASE_PALETTE_H

#include "engine/base/image.h"

typedef struct {
    const gp_image *image;
    int channel;
    unsigned taken; /* a bit for each colour of the palette */
} gp_palette;

gp_palette gp_palette_for(const gp_image *image);

/* The colour of the next channel, from the first. */
gp_color gp_palette_next(gp_palette *palette);

#endif
