#include "engine/formats/zarr/write/labels.h"
#include "engine/formats/zarr/write/path.h"
#include "engine/formats/zarr/write/sink.h"

#include <string.h>

/* Labels have no default for what they take from their image. */
static const char *fallback(const char *path, const char *parameter) {
    static const struct {
        const char *parameter, *of_image, *of_labels;
    } defaults[] = {{"compression", "zstd", "zstd"},
                    {"ngff", "0.4"},
                    {"chunk", GP_DEFAULT_CHUNK_TEXT},
                    {"pyramid", "true", "true"}};
    bool is_labels = gp_output_name_of(path).owner_length;
    for (size_t i = 0; i < sizeof defaults / sizeof *defaults; i++)
        if (strcmp(parameter, defaults[i].parameter) == 0)
            return is_labels ? defaults[i].of_labels : defaults[i].of_image;
    return NULL;
}

static const char *check_options(const gp_write_options *options, gp_error *error) {
    if (options->compression != GP_COMPRESSION_LZW &&
        options->compression != GP_COMPRESSION_DEFLATE)
        return NULL;
    gp_fail(error, GP_INVALID, "'compression' of OME-Zarr must be zstd, lz4 or none");
    return "compression";
}

static void tidy(const char *path) {
    gp_zarr_path parsed;
    gp_error ignored;
    if (!gp_zarr_path_parse(&parsed, path, &ignored))
        return;
    gp_outfolder_tidy(&parsed.place);
    if (parsed.id)
        gp_zarr_labels_tidy(parsed.image);
}

const gp_format gp_format_zarr_writer = {
    .name = "OME-Zarr",
    .endings = (const char *const[]){GP_ZARR_ENDING, NULL},
    .parameters = (const char *const[]){"dtype", "compression", "ngff", "chunk", "pyramid", NULL},
    .folders = &(const gp_folder_format){gp_zarr_names_labels, gp_zarr_check, tidy},
    .fallback = fallback,
    .check_options = check_options,
    .open_sink = gp_zarr_sink_open,
};
