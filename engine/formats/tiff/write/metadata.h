/* What the first directory of a TIFF says about the whole image. */
#ifndef GP_FORMATS_TIFF_WRITE_METADATA_H
#define GP_FORMATS_TIFF_WRITE_METADATA_H

#include "engine/formats/tiff/write/display.h"

#include <math.h>

typedef struct {
    gp_text description;
    gp_text imagej_counts, imagej_blocks; /* ImageJ's two private tags; may be empty */
    gp_text color_map;                    /* the ColorMap tag; may be empty */
} gp_tiff_metadata;

/* Running out of memory shows in the texts. `ranges` may be NULL; the values in them do not
 * change any length. */
void gp_metadata_imagej(const gp_write_job *job, const gp_display_range *ranges,
                        gp_tiff_metadata *out);
void gp_metadata_ome(const gp_write_job *job, gp_tiff_metadata *out);

static inline bool gp_step_is_known(double step) {
    return step > 0 && isfinite(step);
}

#endif
