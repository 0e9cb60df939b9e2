/* Images going to files. */
#ifndef GP_FORMATS_WRITER_H
#define GP_FORMATS_WRITER_H

#include "engine/base/image.h"
#include "engine/base/log.h"
#include "engine/base/pool.h"
#include "engine/formats/outfile.h"

typedef enum {
    GP_FORMAT_UNKNOWN,
    GP_FORMAT_IMAGEJ,
    GP_FORMAT_OME,
    GP_FORMAT_PNG,
    GP_FORMAT_CSV
} gp_format;

typedef enum {
    GP_COMPRESSION_NONE,
    GP_COMPRESSION_LZW,
    GP_COMPRESSION_DEFLATE,
    GP_COMPRESSION_ZSTD
} gp_compression;

typedef enum { GP_BIGTIFF_AUTO, GP_BIGTIFF_ALWAYS, GP_BIGTIFF_NEVER } gp_bigtiff;

typedef struct {
    gp_compression compression;
    gp_bigtiff bigtiff;
    const char *provenance; /* lines of text: the version and the resolved graph; may be NULL */
} gp_write_options;

typedef struct gp_writer gp_writer;

/* By the name's ending, in any letter case. */
gp_format gp_format_of(const char *path);

/* Whether such an image can be written this way; touches no file. Fails with GP_INVALID. */
bool gp_writer_accepts(gp_format format, const gp_image *image, const gp_write_options *options,
                       gp_error *error);

/* Writes into `file`, which the caller publishes after gp_writer_finish. `path` gives the format
 * and the name in messages. Every argument must outlive the writer. */
gp_writer *gp_writer_open(gp_outfile *file, const char *path, const gp_image *image,
                          const gp_write_options *options, const gp_log *log, gp_error *error);

/* Every plane comes once. Calls come in any order and from several threads at once; within one the
 * planes are sorted by t, c, z, and the three channels of an RGB picture come in the same call.
 * Compression uses the pool's idle threads. */
bool gp_writer_put(gp_writer *writer, const gp_plane *planes, int count, gp_pool *pool,
                   gp_error *error);

bool gp_writer_finish(gp_writer *writer, gp_error *error);
void gp_writer_close(gp_writer *writer);

#endif
