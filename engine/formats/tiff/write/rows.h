/* Rows of pixels as a strip or a tile holds them before compression. */
#ifndef GP_FORMATS_TIFF_WRITE_ROWS_H
#define GP_FORMATS_TIFF_WRITE_ROWS_H

#include "engine/formats/tiff/write/directory.h"

bool gp_tiff_wants_predictor(const gp_write_job *job);

/* `planes` has the row of each of a pixel's samples. Returns `buffer`, which it has filled; or the
 * first of `planes`, if that is stored as it is. */
const void *gp_tiff_stored_row(const gp_tiff_form *form, const void *const *planes, size_t width,
                               void *buffer);

#endif
