/* JPEG 2000 strips and tiles, through OpenJPEG. */
#ifndef GP_FORMATS_TIFF_READ_JPEG2000_H
#define GP_FORMATS_TIFF_READ_JPEG2000_H

#include "engine/formats/tiff/read/page.h"

/* Aperio's three compression codes. Bio-Formats writes them too. */
enum { GP_JPEG2000_YCBCR = 33003, GP_JPEG2000_LOSSY, GP_JPEG2000_RGB };

/* Fails, with the reason, if such pages cannot be decoded. */
bool gp_jpeg2000_supported(const gp_page_format *format, gp_error *error);

/* Whether the tags speak of YCbCr. It is decoded to RGB. */
bool gp_jpeg2000_is_ycbcr(const gp_page_format *format);

/* Decodes the chunk at `place`, in the machine's byte order. `out` has room for a whole chunk. */
bool gp_jpeg2000_decode(const gp_page_format *format, gp_page_box place, const uint8_t *stored,
                        size_t stored_bytes, uint8_t *out, gp_error *error);

#endif
