/* libtiff's codecs. A handle starts as NULL, is reused while it fits, and serves one thread. */
#ifndef GP_FORMATS_TIFF_READ_LIBTIFF_H
#define GP_FORMATS_TIFF_READ_LIBTIFF_H

#include "engine/formats/tiff/read/page.h"

typedef struct gp_libtiff gp_libtiff;

/* Decodes bytes from memory, with no predictor and no change of byte order. */
bool gp_libtiff_stream(gp_libtiff **handle, uint16_t compression, uint8_t *stored,
                       size_t stored_bytes, uint8_t *out, size_t bytes, gp_error *error);

/* Whether gp_libtiff_chunk must go through libtiff's RGBA interface. It then gives four 8-bit
 * samples for each pixel. */
bool gp_libtiff_gives_rgba(const gp_page_format *format);

/* Decodes a chunk, in the machine's byte order, with YCbCr JPEG as RGB.
 * `out` has room for a whole chunk. */
bool gp_libtiff_chunk(gp_libtiff **handle, const gp_stored_page *page, int fd, uint64_t chunk,
                      uint8_t *out, gp_error *error);

void gp_libtiff_close(gp_libtiff *handle);

/* The message for a chunk that a codec rejects. */
bool gp_fail_decoding(gp_error *error, const char *reason);

#endif
