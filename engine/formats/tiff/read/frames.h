/* What is left of an acquisition that stopped early. */
#ifndef GP_FORMATS_TIFF_READ_FRAMES_H
#define GP_FORMATS_TIFF_READ_FRAMES_H

#include "engine/formats/choice.h"
#include "engine/formats/tiff/read/series.h"

typedef struct {
    int dimension; /* the one that counts frames */
    int32_t whole; /* how many frames, from the first on, have all their pages */
    int32_t planned;
} gp_frame_count;

/* Frames run along the series' slowest dimension on `axis`; with no such dimension, none is whole.
 * A page is missing if it is NULL or lies beyond `page_count`. */
bool gp_frames_count(const gp_series *series, gp_axis axis, gp_frame_count *count, gp_error *error);

/* Shrinks the series to its whole frames, of which there must be one. */
bool gp_frames_keep(gp_series *series, gp_frame_count count, gp_region *region, gp_error *error);

#endif
