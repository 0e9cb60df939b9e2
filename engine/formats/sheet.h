/* For formats that hold one picture. A stack becomes a contact sheet: its pages side by side, in
 * rows, with no gaps, and shrunk by the smallest whole factor that keeps the sheet within 4,096
 * pixels a side. */
#ifndef GP_FORMATS_SHEET_H
#define GP_FORMATS_SHEET_H

#include "engine/formats/pages.h"

typedef struct {
    int32_t height, width;
    int samples;           /* per pixel: 1 or 3 */
    size_t sample_bytes;   /* 1 or 2 */
    const void *planes[3]; /* one for each sample, with its rows back to back */
    /* Where the picture is too large for memory: the planes hold only some rows at a time. */
    struct gp_picture_band *band;
} gp_picture;

size_t gp_picture_row_bytes(const gp_picture *picture);

/* A row of pixels, each sample with its high byte first. Rows are taken from the top down. */
bool gp_picture_row(const gp_picture *picture, int32_t y, uint8_t *row, gp_error *error);

/* Appends the whole file to the job's. */
typedef bool (*gp_picture_writer)(const gp_write_job *job, const gp_picture *picture,
                                  gp_error *error);

typedef struct {
    gp_encoding pages; /* for gp_page_sink_open; first, so that a job's encoding leads here */
    gp_picture_writer write;
} gp_sheet_encoding;

#define GP_SHEET_ENCODING(write)                                                                   \
    { {NULL, gp_sheet_open, gp_sheet_put, gp_sheet_finish, gp_sheet_close, gp_sheet_copy}, write }

bool gp_sheet_open(const gp_write_job *job, void **state, gp_error *error);
bool gp_sheet_put(void *state, const gp_write_page *pages, int count, gp_pool *pool,
                  gp_error *error);
bool gp_sheet_copy(void *state, gp_page_bands *bands, gp_pool *pool, gp_error *error);
bool gp_sheet_finish(void *state, gp_error *error);
void gp_sheet_close(void *state);

/* An image of one page is written at its own size. */
int64_t gp_sheet_pages(const gp_image *image);

/* For a format's `accepts`. */
bool gp_sheet_accepts(const gp_image *image, gp_error *error);

#endif
