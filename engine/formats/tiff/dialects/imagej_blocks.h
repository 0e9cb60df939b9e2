/* ImageJ's binary metadata: a private tag with a header and then blocks, such as slice labels and
 * lookup tables, whose lengths are in a second tag. */
#ifndef GP_FORMATS_TIFF_DIALECTS_IMAGEJ_BLOCKS_H
#define GP_FORMATS_TIFF_DIALECTS_IMAGEJ_BLOCKS_H

#include "engine/formats/tiff/read/dialect.h"

/* For a series whose channels change from page to page. Messages do not name the file. */
bool gp_imagej_read_names(gp_reading *reading, gp_series *series, int64_t channels,
                          gp_error *error);

bool gp_imagej_read_colors(gp_reading *reading, gp_series *series, int64_t channels,
                           gp_error *error);

#endif
