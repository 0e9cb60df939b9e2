/* A Zarr array that is opened by itself, with no OME metadata to say what its axes are. */
#include "engine/base/words.h"
#include "engine/formats/zarr/read/reader.h"

#include <stdlib.h>
#include <string.h>

/* Levels lie in their image's folder, or one further down. */
enum { MOST_FOLDERS_UP = 2 };

/* Read by itself, a level would lose its calibration in silence. */
static bool refuse_a_level(const char *store, gp_error *error) {
    char above[PATH_MAX];
    if (!realpath(store, above))
        return gp_fail_errno(error, "cannot be opened");
    bool is_level = false;
    for (int up = 0; up < MOST_FOLDERS_UP && *above && !is_level; up++) {
        gp_zarr_node node;
        gp_error ignored;
        *strrchr(above, '/') = '\0';
        if (gp_zarr_node_read(above, "", &node, &ignored))
            is_level = gp_zarr_member(node.ome, "multiscales");
        gp_zarr_node_free(&node);
    }
    return !is_level || gp_fail(error, GP_FAILED,
                                "this array is part of the image '%s'; load that folder, and "
                                "choose a smaller size with `level`",
                                above);
}

static bool lists(const cJSON *names, const char *wanted) {
    for (const cJSON *name = names ? names->child : NULL; name; name = name->next)
        if (gp_is_word(gp_zarr_name_of(name), wanted))
            return true;
    return false;
}

/* Version 3 has names of its own, and xarray adds them to version 2. */
static bool take_named_axes(const char *store, gp_zarr_image *image, gp_region *region,
                            gp_error *error) {
    gp_zarr_node node;
    bool ok = gp_zarr_node_read(store, "", &node, error);
    const cJSON *names = gp_zarr_member(node.array, "dimension_names");
    names = names ? names : gp_zarr_member(node.attributes, "_ARRAY_DIMENSIONS");
    if (ok && lists(names, "y") && lists(names, "x"))
        ok = gp_zarr_parse_axes(names, image, region, error);
    gp_zarr_node_free(&node);
    return ok;
}

static int count_unknown_axes(const gp_zarr_image *image, const gp_zarr_array *array) {
    int count = 0;
    for (int d = 0; d < image->rank; d++)
        count += image->axes[d].axis == GP_AXES && array->shape.of[d] > 1;
    return count;
}

/* The last two dimensions are a plane. With `axes`, up to three long ones before them become pages
 * in the order in which they lie, and `axes` then says what those are. */
static void assume_axes(const gp_zarr_array *array, bool as_pages, gp_zarr_image *image) {
    int rank = image->rank = array->rank;
    for (int d = 0, next = GP_T; d < rank - 2; d++) {
        bool is_taken = as_pages && array->shape.of[d] > 1 && next <= GP_C;
        image->axes[d] = (gp_zarr_axis){"", NULL, is_taken ? (gp_axis)next++ : GP_AXES};
    }
    image->axes[rank - 2] = (gp_zarr_axis){"y", NULL, GP_Y};
    image->axes[rank - 1] = (gp_zarr_axis){"x", NULL, GP_X};
}

bool gp_zarr_image_of_array(const char *store, const gp_read_options *options, gp_zarr_image *image,
                            gp_region *region, gp_error *error) {
    gp_zarr_array array;
    *image = (gp_zarr_image){.levels = GP_NEW(region, gp_zarr_level, 1), .level_count = 1};
    if (!image->levels)
        return gp_fail_memory(error);
    image->levels->path = "";
    if (!refuse_a_level(store, error) || !gp_zarr_array_read_shape(store, "", &array, error) ||
        !take_named_axes(store, image, region, error))
        return false;
    image->document = array.document;
    bool is_named = image->rank == array.rank;
    if (!is_named)
        assume_axes(&array, options->axes != NULL, image);
    if (is_named || !count_unknown_axes(image, &array))
        return true;
    gp_phrase sizes = {""};
    for (int d = 0; d < array.rank; d++)
        gp_phrase_add(&sizes, d ? " x %d" : "%d", array.shape.of[d]);
    return gp_fail(
        error, GP_FAILED,
        "this Zarr array of %s does not say what its axes are; if the last two are Y and "
        "X, name the others with `axes` and `sizes` of `load`, and else export it as "
        "OME-Zarr",
        sizes.text);
}
