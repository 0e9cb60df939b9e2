/* Images coming from files. Opening reads headers and indexes the pages, once. */
#ifndef GP_FORMATS_READER_H
#define GP_FORMATS_READER_H

#include "engine/base/image.h"
#include "engine/base/log.h"
#include "engine/base/pool.h"

typedef struct {
    int series;             /* -1: the first, with a warning if there are more */
    const char *axes;       /* NULL, or letters of "tzc", slowest first, that name the page order */
    int32_t sizes[GP_AXES]; /* of those axes; 0 where not given */
    bool joined;            /* the paths come from a `*`, even if there is only one */
    bool labels;            /* deliver uint32; a sample that is no such whole number is an error */
    gp_per per;             /* of labels */
} gp_read_options;

typedef struct {
    gp_image image; /* as gp_reader_get delivers it */
    int series_count;
    const char *format;       /* "OME-TIFF", "ImageJ TIFF" ... */
    const char *stored_dtype; /* "int16", "uint12" ... */
    const char *compression;
    bool compressed;
    int file_count;
    const char *const *files; /* every file that the samples or the metadata come from */
} gp_reader_info;

typedef struct gp_reader gp_reader;

/* Several paths are joined into one stack, in the order given. Messages name the file. `log` must
 * outlive the reader. Options that do not fit the file are GP_INVALID; all else is GP_FAILED. */
gp_reader *gp_reader_open(const char *const *paths, int path_count, const gp_read_options *options,
                          const gp_log *log, gp_error *error);

const gp_reader_info *gp_reader_describe(const gp_reader *reader);

/* Fills each plane's `data`, reading and decoding on the pool's idle threads. The planes are
 * distinct and sorted by t, c, z. Several threads may call this at once. */
bool gp_reader_get(gp_reader *reader, const gp_plane *planes, int count, gp_pool *pool,
                   gp_error *error);

void gp_reader_close(gp_reader *reader);

/* What `gpipe info` prints. */
void gp_reader_report(const gp_reader *reader, bool json, gp_text *out);

#endif
