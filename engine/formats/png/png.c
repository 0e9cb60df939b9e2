#include "engine/formats/png/png.h"

#include <string.h>

static bool probe(const char *path, const uint8_t *head) {
    (void)path;
    static const char signature[] = "\x89PNG\r\n\x1A\n";
    return memcmp(head, signature, sizeof signature - 1) == 0;
}

static gp_file_source *open_source(const char *const *paths, int path_count,
                                   const gp_read_options *options, const gp_log *log,
                                   gp_error *error) {
    return gp_container_open(&gp_png_container, paths, path_count, options, log, error);
}

static bool accepts(const gp_image *image, const gp_write_options *options, gp_error *error) {
    (void)options;
    gp_dtype dtype = image->dtype;
    if (dtype == GP_F32 || dtype == GP_I16)
        return gp_fail(error, GP_INVALID,
                       "a PNG cannot hold %s; give 'dtype: uint16' to round the values, scale them "
                       "with a 'convert' node and its 'range', or save a .tif",
                       gp_dtype_names[dtype]);
    return gp_sheet_accepts(image, error);
}

static gp_sink *open_sink(const char *path, const gp_image *image, const gp_write_options *options,
                          const gp_log *log, gp_error *error) {
    static const gp_sheet_encoding encoding = GP_SHEET_ENCODING(gp_png_write);
    return gp_page_sink_open(&encoding.pages, path, image, options, log, error);
}

const gp_format gp_format_png = {
    .name = "PNG",
    .probe = probe,
    .open_source = open_source,
    .endings = (const char *const[]){".png", NULL},
    .parameters = (const char *const[]){"dtype", NULL},
    .accepts = accepts,
    .open_sink = open_sink,
};
