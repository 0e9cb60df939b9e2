/* Decoded bytes to the samples that a reader delivers. */
#ifndef GP_FORMATS_TIFF_READ_SAMPLES_H
#define GP_FORMATS_TIFF_READ_SAMPLES_H

#include "engine/formats/tiff/read/page.h"

/* What such pages are delivered as, unless they are labels. */
gp_dtype gp_samples_dtype(const gp_page_format *format);

/* Whether a restored row is already a row of the plane. */
bool gp_samples_ready(const gp_page_format *format, gp_dtype dtype);

/* Undoes the predictor and the file's byte order, in place, in whole rows of a chunk. Samples of
 * 8, 16, 32 or 64 bits end in the machine's order, the others with their highest bit first.
 * `spare` holds one row; only the floating-point predictor uses it. */
void gp_samples_restore(const gp_page_format *format, bool big_endian, uint8_t *rows, size_t count,
                        uint8_t *spare);

typedef struct {
    uint32_t bits, number; /* as in gp_page_format */
    size_t stride;         /* samples from one pixel to the next */
    gp_dtype dtype;
    bool biased;  /* as in gp_page_format */
    bool changed; /* set when a value has no equal in float32 */
} gp_conversion;

/* Takes `count` samples from restored rows, from number `sample` on. Fails only for labels. */
bool gp_samples_convert(gp_conversion *conversion, const uint8_t *row, size_t sample, size_t count,
                        void *out, gp_error *error);

#endif
