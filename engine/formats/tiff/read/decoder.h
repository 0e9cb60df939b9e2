/* Reads and decodes rectangles of pages, on one thread. */
#ifndef GP_FORMATS_TIFF_READ_DECODER_H
#define GP_FORMATS_TIFF_READ_DECODER_H

#include "engine/formats/tiff/read/page.h"

/* A rectangle of one sample of a page, and where it goes. */
typedef struct {
    const gp_stored_page *page;
    uint32_t sample;
    gp_page_box box;
    uint8_t *data;
    size_t pitch_bytes;
} gp_want;

/* Rows of a flat page, or up to GP_IFD_BLOCK chunks of any other, counted within one layer. The
 * wants all have the same rows of that layer, so one decoding serves them all. */
typedef struct {
    const gp_want *wants;
    int want_count;
    uint32_t count;
    uint64_t first;
    uint32_t left, columns; /* cover all the wants */
} gp_decode_task;

/* Skipping fewer bytes than this between two rows does not repay a second system call. */
enum { GP_LEAST_SKIPPED_BYTES = 4096 };

typedef struct gp_decoder gp_decoder;

/* Whether one decoding yields all the samples of a pixel. */
bool gp_decoder_interleaves(const gp_page_format *format);

gp_decoder *gp_decoder_create(gp_dtype dtype);
void gp_decoder_destroy(gp_decoder *decoder);

/* Sets `*changed` to a page, if one has a value that float32 cannot hold. Fails if a file is no
 * longer as it was when opened. Messages name the file. */
bool gp_decoder_run(gp_decoder *decoder, const gp_decode_task *pieces, size_t count,
                    const gp_stored_page **changed, gp_error *error);

#endif
