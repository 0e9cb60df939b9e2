/* What the path of a `save` names: NAME.zarr, or labels of an image as NAME.zarr/labels/ID. The
 * image may lie deeper in the store, as a plate's fields do. */
#ifndef GP_FORMATS_ZARR_WRITE_PATH_H
#define GP_FORMATS_ZARR_WRITE_PATH_H

#include "engine/formats/io/outfolder.h"

#include <limits.h>

#define GP_ZARR_ENDING ".zarr"

/* As in gp_folder_format. */
bool gp_zarr_names_labels(const char *path, size_t *start, size_t *image_length);

typedef struct {
    gp_folder_place place; /* which points into this */
    char whole[PATH_MAX];  /* with no `/` at its end */
    char image[PATH_MAX];
    const char *id; /* of labels; otherwise NULL */
} gp_zarr_path;

bool gp_zarr_path_parse(gp_zarr_path *parsed, const char *path, gp_error *error);

#endif
