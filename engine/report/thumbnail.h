/* Small JPEG pictures of a run's outputs. They are made from the files, so that a data set which
 * `--resume` has skipped gets the same as one that has just run. */
#ifndef GP_REPORT_THUMBNAIL_H
#define GP_REPORT_THUMBNAIL_H

#include "engine/formats/format.h"

/* Whether the image is meant to be looked at as it is. */
bool gp_image_is_picture(const gp_image *image);

/* Writes one whose longer side is at most `side` for each channel shown, and gives its size. Of a
 * stack it shows the middle of the first frame. */
bool gp_thumbnail_write(const char *image_path, const char *path, int side, gp_plane_size *size,
                        gp_error *error);

#endif
