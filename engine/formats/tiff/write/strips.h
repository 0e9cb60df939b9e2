/* The pixels of a TIFF, on their way into the file. Uncompressed pages lie back to back, in order.
 * Compressed pages lie as they came, each one's strips in order, and an index remembers where. */
#ifndef GP_FORMATS_TIFF_WRITE_STRIPS_H
#define GP_FORMATS_TIFF_WRITE_STRIPS_H

#include "engine/formats/tiff/write/directory.h"

typedef struct gp_strips gp_strips;

uint64_t gp_strips_page_bytes(const gp_write_job *job); /* uncompressed */

/* Fills in the form's strip sizes and predictor. */
void gp_strips_choose(gp_tiff_form *form);

/* The pixels will start at the file offset `start`. NULL if memory runs out. */
gp_strips *gp_strips_create(const gp_tiff_form *form, uint64_t start);
void gp_strips_destroy(gp_strips *strips);

/* The pages are all the same rectangle. If they are compressed, it is whole strips. */
bool gp_strips_put(gp_strips *strips, const gp_write_page *pages, int count, gp_pool *pool,
                   gp_error *error);

/* The file offset after the last pixel; of compressed ones, the last so far. */
uint64_t gp_strips_end(const gp_strips *strips);

/* gp_tiff_add_directory for a page that has been put. */
void gp_strips_add_directory(const gp_strips *strips, int64_t page, uint64_t at, uint64_t next,
                             gp_text *out);

#endif
