/* The header and the directories of a TIFF, in the machine's byte order.
 *
 * They are built here, not by libtiff, which decides by itself where pixels go and takes them from
 * one thread. ImageJ needs all pages back to back, and knowing each one's place beforehand lets
 * many threads write them in any order. */
#ifndef GP_FORMATS_TIFF_WRITE_DIRECTORY_H
#define GP_FORMATS_TIFF_WRITE_DIRECTORY_H

#include "engine/formats/tiff/write/metadata.h"

enum { GP_TIFF_HEADER_BYTES = 16 }; /* BigTIFF's; a classic header is padded to it */

#define GP_TIFF_NEXT_FOLLOWS UINT64_MAX /* the next directory starts where this one ends */

typedef struct {
    const gp_write_job *job;
    gp_tiff_metadata metadata;
    bool big;
    bool predictor; /* samples are stored as differences from the left neighbour */
    int32_t rows_per_strip, strips_per_page;
} gp_tiff_form;

void gp_tiff_add_header(gp_text *out, const gp_tiff_form *form, uint64_t first_directory);

/* Adds the directory of a page, followed by its long values, for the file offset `at`. It points
 * at `next`, which is 0 for the last. Its length is even, and the same for all pages but the first.
 * Null `offsets` and `sizes` stand for zeros. */
void gp_tiff_add_directory(gp_text *out, const gp_tiff_form *form, uint64_t at, bool first,
                           uint64_t next, const uint64_t *offsets, const uint64_t *sizes);

#endif
