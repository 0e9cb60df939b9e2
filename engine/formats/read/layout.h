/* Gives the pages of one or more series their places along T, Z and C. */
#ifndef GP_READ_LAYOUT_H
#define GP_READ_LAYOUT_H

#include "engine/formats/read/decoder.h"
#include "engine/formats/read/series.h"

typedef struct {
    const gp_stored_page **pages; /* by T, Z, C */
    int32_t sizes[3];             /* in pages */
    int32_t samples;
    gp_axis sample_axis;
} gp_layout;

/* What can be said of `axes` and `sizes` without a file. */
bool gp_layout_accepts(const gp_read_options *options, gp_error *error);

/* Joins `members`, and fills in all of `image` but its type and kind. */
bool gp_layout_make(const gp_series *members, int count, const gp_read_options *options,
                    gp_region *region, gp_layout *layout, gp_image *image, gp_error *error);

gp_want gp_layout_find(const gp_layout *layout, const gp_plane *plane);

#endif
