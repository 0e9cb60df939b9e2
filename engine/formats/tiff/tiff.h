/* What the TIFF reader and writer give the registry. */
#ifndef GP_FORMATS_TIFF_TIFF_H
#define GP_FORMATS_TIFF_TIFF_H

#include "engine/formats/pages.h"

/* Whether a file of this name is OME-XML by itself. */
bool gp_is_companion(const char *path);

gp_file_source *gp_tiff_open(const char *const *paths, int path_count,
                             const gp_read_options *options, const gp_log *log, gp_error *error);

/* The same pages, described for ImageJ or by OME-XML. */
extern const gp_encoding gp_encoding_imagej, gp_encoding_ome;

bool gp_tiff_accepts(const gp_write_job *job, gp_error *error);

/* OME-TIFF with a pyramid. The sides of its tiles are multiples of this. */
enum { GP_TIFF_TILE_STEP = 16 };
bool gp_tiled_tiff_accepts(const gp_write_job *job, gp_error *error);
gp_sink *gp_tiled_tiff_open(const char *path, const gp_image *image,
                            const gp_write_options *options, const gp_log *log, gp_error *error);

#endif
