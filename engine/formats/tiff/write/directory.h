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

/* One level of a tiled page. */
typedef struct {
    int level;
    gp_plane_size size, tile;
    int64_t tile_count;
    const uint64_t *smaller_levels; /* where their directories are */
    int smaller_count;
} gp_tiff_tiling;

typedef struct {
    const gp_write_job *job;
    gp_tiff_metadata metadata;
    bool big;
    bool predictor; /* samples are stored as differences from the left neighbour */
    int32_t rows_per_strip, strips_per_page;
    const gp_tiff_tiling *tiling; /* NULL for strips */
} gp_tiff_form;

/* For a file of `bytes`, which is too large for classic TIFF: warns, or fails if that is asked for.
 */
bool gp_tiff_become_big(gp_tiff_form *form, uint64_t bytes, gp_error *error);
bool gp_tiff_fail_too_large(gp_error *error);

/* Writes the buffer at `*at`, which moves on, and empties it. */
bool gp_tiff_flush(const gp_tiff_form *form, gp_text *buffer, uint64_t *at, gp_error *error);

void gp_tiff_add_header(gp_text *out, const gp_tiff_form *form, uint64_t first_directory);

/* Adds the directory of a page, followed by its long values, for the file offset `at`. It points
 * at `next`, which is 0 for the last. Its length is even, and the same for all pages but the first.
 * Null `offsets` and `sizes` stand for zeros. */
void gp_tiff_add_directory(gp_text *out, const gp_tiff_form *form, uint64_t at, bool first,
                           uint64_t next, const uint64_t *offsets, const uint64_t *sizes);

#endif
