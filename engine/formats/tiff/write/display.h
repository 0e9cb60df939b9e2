/* The range of values that a viewer should map from black to white, for each channel. It is taken
 * from evenly spread rows of evenly spread planes, which costs little whatever the image's size and
 * does not depend on the order in which the planes come. */
#ifndef GP_FORMATS_TIFF_WRITE_DISPLAY_H
#define GP_FORMATS_TIFF_WRITE_DISPLAY_H

#include "engine/formats/pages.h"

typedef struct {
    _Atomic float low, high; /* low > high until a finite sample has been seen */
} gp_display_range;

/* One for each channel, to be freed with free(). NULL if memory runs out. */
gp_display_range *gp_display_create(const gp_image *image);

/* For pages of one plane each. Several threads may call this at once. */
void gp_display_widen(gp_display_range *ranges, const gp_image *image, const gp_write_page *pages,
                      int count);

#endif
