/* What an image format implements. Formats deal in pages: one plane, or three for RGB. */
#ifndef GP_WRITE_ENCODING_H
#define GP_WRITE_ENCODING_H

#include "engine/formats/writer.h"

typedef struct {
    gp_outfile *file; /* NULL while only asking whether the image can be written */
    const char *path;
    const gp_log *log;
    const gp_image *image;
    const gp_write_options *options;
    gp_format format;
    int samples;   /* per pixel: 1 or 3 */
    int64_t pages; /* C changes fastest, then Z, then T */
} gp_write_job;

typedef struct {
    int64_t index;
    const void *samples[3]; /* a plane for each */
} gp_write_page;

typedef struct {
    bool (*accepts)(const gp_write_job *job, gp_error *error);
    /* Sets `*state`, which is closed even after a failure. */
    bool (*open)(const gp_write_job *job, void **state, gp_error *error);
    /* The pages are sorted. Several threads call this at once. */
    bool (*put)(void *state, const gp_write_page *pages, int count, gp_pool *pool, gp_error *error);
    bool (*finish)(void *state, gp_error *error);
    void (*close)(void *state);
} gp_encoding;

extern const gp_encoding gp_encoding_tiff, gp_encoding_png;

#endif
