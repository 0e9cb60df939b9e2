/* A sink for formats that store whole pages: one plane each, or three for RGB. */
#ifndef GP_FORMATS_PAGES_H
#define GP_FORMATS_PAGES_H

#include "engine/formats/format.h"
#include "engine/formats/io/outfile.h"

typedef struct gp_encoding gp_encoding;

typedef struct {
    const gp_encoding *encoding;
    gp_outfile *file; /* NULL while only asking whether the image can be written */
    const char *path;
    const gp_log *log;
    const gp_image *image;
    const gp_write_options *options;
    int samples;   /* per pixel: 1 or 3 */
    int64_t pages; /* C changes fastest, then Z, then T */
} gp_write_job;

/* A page, or a rectangle of one. */
typedef struct {
    int64_t index;
    const void *samples[3]; /* for each, from the rectangle's corner on */
    int32_t y, x, height, width;
    size_t pitch_bytes;
} gp_write_page;

/* Fetches the pages of an image that is too large for memory, some rows at a time. */
typedef struct gp_page_bands gp_page_bands;

/* The band from row `top` on, which lasts until the next call. Its rows lie back to back, and are a
 * multiple of `unit` unless the page ends. */
bool gp_page_band(gp_page_bands *bands, int64_t page, int32_t top, int32_t unit,
                  gp_write_page *band, gp_error *error);

struct gp_encoding {
    /* Optional: whether an RGB image's colours share a page. By default they do. */
    bool (*interleaves)(const gp_image *image);
    /* Sets `*state`, which is closed even after a failure. */
    bool (*open)(const gp_write_job *job, void **state, gp_error *error);
    /* The pages are sorted, and whole unless it takes tiles. Several threads call this at once. */
    bool (*put)(void *state, const gp_write_page *pages, int count, gp_pool *pool, gp_error *error);
    bool (*finish)(void *state, gp_error *error);
    void (*close)(void *state);
    /* In place of `put`, for all the pages. */
    bool (*copy)(void *state, gp_page_bands *bands, gp_pool *pool, gp_error *error);
    bool (*takes_tiles)(const gp_write_job *job); /* optional; then it needs no `copy` */
};

/* A job with no file, for a format's `accepts`. */
gp_write_job gp_write_job_of(const gp_encoding *encoding, const gp_image *image,
                             const gp_write_options *options);

/* For a format's `open_sink`. */
gp_sink *gp_page_sink_open(const gp_encoding *encoding, const char *path, const gp_image *image,
                           const gp_write_options *options, const gp_log *log, gp_error *error);

#endif
