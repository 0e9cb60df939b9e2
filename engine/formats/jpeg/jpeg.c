#include "engine/formats/jpeg/jpeg.h"

#include <string.h>

static bool probe(const char *path, const uint8_t *head) {
    (void)path;
    static const char signature[] = "\xFF\xD8\xFF";
    return memcmp(head, signature, sizeof signature - 1) == 0;
}

static gp_file_source *open_source(const char *const *paths, int path_count,
                                   const gp_read_options *options, const gp_log *log,
                                   gp_error *error) {
    return gp_container_open(&gp_jpeg_container, paths, path_count, options, log, error);
}

static bool accepts(const gp_image *image, const gp_write_options *options, gp_error *error) {
    (void)options;
    if (image->dtype != GP_U8)
        return gp_fail(
            error, GP_INVALID,
            "a JPEG holds only uint8, not %s; make a picture with 'composite' or "
            "'overlay', scale the values with a 'convert' node and its 'range', or save a .tif",
            gp_dtype_names[image->dtype]);
    int32_t side = GP_MAX(image->shape.y, image->shape.x);
    if (side > GP_JPEG_LONGEST_SIDE && gp_sheet_pages(image) == 1)
        return gp_fail(
            error, GP_INVALID,
            "a picture of %d x %d is too large for a JPEG, which holds %d pixels a side; "
            "shrink it with a 'bin' node of 'size: %d' and save that with 'dtype: uint8', "
            "or save a .png",
            image->shape.x, image->shape.y, GP_JPEG_LONGEST_SIDE,
            GP_CEIL_DIV(side, GP_JPEG_LONGEST_SIDE));
    return gp_sheet_accepts(image, error);
}

static gp_sink *open_sink(const char *path, const gp_image *image, const gp_write_options *options,
                          const gp_log *log, gp_error *error) {
    static const gp_sheet_encoding encoding = GP_SHEET_ENCODING(gp_jpeg_write);
    return gp_page_sink_open(&encoding.pages, path, image, options, log, error);
}

const gp_format gp_format_jpeg = {
    .name = "JPEG",
    .probe = probe,
    .open_source = open_source,
    .endings = (const char *const[]){".jpg", ".jpeg", NULL},
    .parameters = (const char *const[]){"dtype", "quality", NULL},
    .accepts = accepts,
    .open_sink = open_sink,
};
