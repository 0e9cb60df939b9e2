/* Parts of pages to parts of planes, on one thread. */
#ifndef GP_FORMATS_TIFF_READ_DECODER_H
#define GP_FORMATS_TIFF_READ_DECODER_H

#include "engine/formats/tiff/read/page.h"

/* A plane that is wanted, and where it is stored. */
typedef struct {
    const gp_stored_page *page;
    uint32_t sample;
    uint8_t *data;
} gp_want;

/* Rows of a flat page, or up to GP_IFD_BLOCK chunks of any other, counted within one layer. There
 * are several wants only where the page interleaves them. */
typedef struct {
    const gp_want *wants;
    int want_count;
    uint32_t count;
    uint64_t first;
} gp_decode_task;

typedef struct gp_decoder gp_decoder;

/* Whether one decoding yields all the samples of a pixel. */
bool gp_decoder_interleaves(const gp_page_format *format);

gp_decoder *gp_decoder_create(gp_dtype dtype);
void gp_decoder_destroy(gp_decoder *decoder);

/* Sets `*changed` to a page, if one has a value that float32 cannot hold. Messages name the file
 * and the page. */
bool gp_decoder_run(gp_decoder *decoder, const gp_decode_task *pieces, size_t count,
                    const gp_stored_page **changed, gp_error *error);

#endif
