/* Decoded bytes to stored samples. */
#ifndef GP_FORMATS_TIFF_READ_SAMPLES_H
#define GP_FORMATS_TIFF_READ_SAMPLES_H

#include "engine/formats/convert.h"
#include "engine/formats/tiff/read/page.h"

gp_sample_class gp_samples_class(const gp_page_format *format);

/* Whether a restored row is already a row of the plane. */
bool gp_samples_ready(const gp_page_format *format, gp_dtype dtype);

/* Undoes the predictor and the file's byte order, in place, in whole rows of a chunk. Samples of
 * 8, 16, 32 or 64 bits end in the machine's order, the others with their highest bit first.
 * `spare` holds one row; only the floating-point predictor uses it. */
void gp_samples_restore(const gp_page_format *format, bool big_endian, uint8_t *rows, size_t count,
                        uint8_t *spare);

#endif
