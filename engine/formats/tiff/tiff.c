#include "engine/formats/tiff/tiff.h"

#include <string.h>

static bool probe(const char *path, const uint8_t *head) {
    static const char signatures[][4] = {
        {'I', 'I', 42, 0}, {'M', 'M', 0, 42}, {'I', 'I', 43, 0}, {'M', 'M', 0, 43}};
    for (size_t i = 0; i < sizeof signatures / sizeof *signatures; i++)
        if (memcmp(head, signatures[i], sizeof signatures[i]) == 0)
            return true;
    return gp_is_companion(path);
}

static bool imagej_accepts(const gp_image *image, const gp_write_options *options,
                           gp_error *error) {
    gp_write_job job = gp_write_job_of(&gp_encoding_imagej, image, options);
    return gp_tiff_accepts(&job, error);
}

static bool ome_accepts(const gp_image *image, const gp_write_options *options, gp_error *error) {
    gp_write_job job = gp_write_job_of(&gp_encoding_ome, image, options);
    return options->pyramid ? gp_tiled_tiff_accepts(&job, error) : gp_tiff_accepts(&job, error);
}

static gp_sink *imagej_open(const char *path, const gp_image *image,
                            const gp_write_options *options, const gp_log *log, gp_error *error) {
    return gp_page_sink_open(&gp_encoding_imagej, path, image, options, log, error);
}

static gp_sink *ome_open(const char *path, const gp_image *image, const gp_write_options *options,
                         const gp_log *log, gp_error *error) {
    if (options->pyramid)
        return gp_tiled_tiff_open(path, image, options, log, error);
    return gp_page_sink_open(&gp_encoding_ome, path, image, options, log, error);
}

static const char *check_options(const gp_write_options *options, gp_error *error) {
    if (options->compression == GP_COMPRESSION_LZ4) {
        gp_fail(error, GP_INVALID, "'compression' of a TIFF must be none, lzw, deflate or zstd");
        return "compression";
    }
    if (options->chunk && !options->pyramid)
        gp_fail(error, GP_INVALID, "'chunk' applies to a TIFF only with 'pyramid: true'");
    else if (options->chunk % GP_TIFF_TILE_STEP)
        gp_fail(error, GP_INVALID, "'chunk' of a TIFF must be a multiple of %d", GP_TIFF_TILE_STEP);
    else
        return NULL;
    return "chunk";
}

/* Reads every dialect, OME-TIFF too, and writes ImageJ's. */
const gp_format gp_format_tiff = {
    .name = "TIFF",
    .probe = probe,
    .open_source = gp_tiff_open,
    .endings = (const char *const[]){".tif", ".tiff", NULL},
    .parameters = (const char *const[]){"dtype", "compression", "bigtiff", NULL},
    .check_options = check_options,
    .accepts = imagej_accepts,
    .open_sink = imagej_open,
};

const gp_format gp_format_tiff_ome = {
    .name = "OME-TIFF",
    .endings = (const char *const[]){".ome.tif", ".ome.tiff", NULL},
    .parameters =
        (const char *const[]){"dtype", "compression", "bigtiff", "chunk", "pyramid", NULL},
    .check_options = check_options,
    .accepts = ome_accepts,
    .open_sink = ome_open,
};
