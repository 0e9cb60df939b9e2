#include "engine/formats/zarr/image.h"

#include "engine/base/words.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char *keep(const char *text, gp_region *region) {
    return gp_region_text(region, text, strlen(text));
}

/* The type decides, and the name among the axes of space or where there is no type. */
static gp_axis axis_of(const char *name, const char *type) {
    if (gp_is_word(type, "time") || (!*type && (gp_is_word(name, "t") || gp_is_word(name, "time"))))
        return GP_T;
    if (gp_is_word(type, "channel") ||
        (!*type && (gp_is_word(name, "c") || gp_is_word(name, "channel"))))
        return GP_C;
    if (*type && !gp_is_word(type, "space"))
        return GP_AXES;
    return gp_is_word(name, "z")   ? GP_Z
           : gp_is_word(name, "y") ? GP_Y
           : gp_is_word(name, "x") ? GP_X
                                   : GP_AXES;
}

/* Axes of space that have other names take what is left of X, Y and Z, from the last one back. */
static bool settle_axes(gp_zarr_image *image, unsigned of_space, gp_error *error) {
    static const gp_axis space[] = {GP_X, GP_Y, GP_Z};
    unsigned taken = 0;
    for (gp_zarr_axis *axis = image->axes; axis < image->axes + image->rank; axis++) {
        if (taken >> axis->axis & 1U)
            axis->axis = GP_AXES;
        taken |= 1U << axis->axis;
    }
    for (int d = image->rank - 1; d >= 0; d--)
        for (int i = 0; i < 3 && of_space >> d & 1U && image->axes[d].axis == GP_AXES; i++)
            if (!(taken >> space[i] & 1U)) {
                image->axes[d].axis = space[i];
                taken |= 1U << space[i];
            }
    return (taken >> GP_Y & 1U && taken >> GP_X & 1U) ||
           gp_fail(error, GP_FAILED, "its axes have no y and x; name them so in the metadata");
}

bool gp_zarr_parse_axes(const cJSON *list, gp_zarr_image *image, gp_region *region,
                        gp_error *error) {
    image->rank = cJSON_GetArraySize(list);
    if (image->rank < 2 || image->rank > GP_ZARR_MOST_DIMENSIONS)
        return gp_fail(error, GP_FAILED, "an image has from 2 to %d axes, and this has %d",
                       GP_ZARR_MOST_DIMENSIONS, image->rank);
    unsigned of_space = 0;
    for (int d = 0; d < image->rank; d++) {
        const cJSON *item = cJSON_GetArrayItem(list, d);
        const char *name = gp_zarr_name_of(item);
        const char *type = gp_zarr_name_of(gp_zarr_member(item, "type"));
        const char *unit = cJSON_GetStringValue(gp_zarr_member(item, "unit"));
        gp_zarr_axis *axis = &image->axes[d];
        *axis = (gp_zarr_axis){keep(name, region), unit ? keep(unit, region) : NULL,
                               axis_of(name, type)};
        if (!axis->name || (unit && !axis->unit))
            return gp_fail_memory(error);
        of_space |= (unsigned)gp_is_word(type, "space") << d;
    }
    return settle_axes(image, of_space, error);
}

/* Before version 0.3 every image had these five. */
static void assume_axes(gp_zarr_image *image) {
    static const gp_zarr_axis five[] = {{"t", NULL, GP_T},
                                        {"c", NULL, GP_C},
                                        {"z", NULL, GP_Z},
                                        {"y", NULL, GP_Y},
                                        {"x", NULL, GP_X}};
    memcpy(image->axes, five, sizeof five);
    image->rank = sizeof five / sizeof *five;
}

/* Applies the `coordinateTransformations` of a level or a multiscales. A vector that is kept in an
 * array, or does not fit the axes, leaves the scale unknown. */
static void transform(const cJSON *owner, int rank, gp_zarr_level *level, bool *is_scaled) {
    const cJSON *list = gp_zarr_member(owner, "coordinateTransformations");
    for (const cJSON *step = list ? list->child : NULL; step; step = step->next) {
        const char *type = gp_zarr_name_of(gp_zarr_member(step, "type"));
        const cJSON *vector = gp_zarr_member(step, type);
        bool fits = cJSON_GetArraySize(vector) == rank, scales = strcmp(type, "scale") == 0;
        *is_scaled |= scales;
        for (int d = 0; d < rank; d++) {
            double value = fits ? cJSON_GetNumberValue(cJSON_GetArrayItem(vector, d)) : 0;
            value = isfinite(value) ? value : 0;
            if (scales) {
                level->scale[d] *= value;
                level->translation[d] *= value;
            } else if (strcmp(type, "translation") == 0) {
                level->translation[d] += value;
            }
        }
    }
}

static void place_level(const cJSON *pyramid, const cJSON *dataset, int rank,
                        gp_zarr_level *level) {
    bool is_scaled = false;
    for (int d = 0; d < rank; d++)
        level->scale[d] = 1;
    transform(dataset, rank, level, &is_scaled);
    transform(pyramid, rank, level, &(bool){false});
    if (!is_scaled)
        memset(level->scale, 0, sizeof level->scale);
}

static gp_color color_of(const char *text) {
    text += *text == '#';
    bool is_color = strlen(text) == 6 && strspn(text, "0123456789abcdefABCDEF") == 6;
    return is_color ? (gp_color)strtol(text, NULL, 16) : GP_NO_COLOR;
}

static bool parse_channels(const cJSON *ome, gp_zarr_image *image, gp_region *region,
                           gp_error *error) {
    const cJSON *list = gp_zarr_member(gp_zarr_member(ome, "omero"), "channels");
    int count = cJSON_GetArraySize(list);
    if (!count)
        return true;
    image->channel_names = GP_NEW(region, const char *, count);
    image->channel_colors = GP_NEW(region, gp_color, count);
    if (!image->channel_names || !image->channel_colors)
        return gp_fail_memory(error);
    for (const cJSON *channel = list->child; channel; channel = channel->next) {
        int c = image->channel_count++;
        image->channel_colors[c] = color_of(gp_zarr_name_of(gp_zarr_member(channel, "color")));
        image->channel_names[c] = keep(gp_zarr_name_of(gp_zarr_member(channel, "label")), region);
        if (!image->channel_names[c])
            return gp_fail_memory(error);
    }
    return true;
}

static bool parse_pyramid(const cJSON *ome, const cJSON *pyramid, gp_zarr_image *image,
                          gp_region *region, gp_error *error) {
    const cJSON *axes = gp_zarr_member(pyramid, "axes"), *version = gp_zarr_member(ome, "version");
    if (gp_zarr_member(pyramid, "coordinateSystems"))
        return gp_fail(error, GP_FAILED,
                       "OME-Zarr %s, with coordinate systems, is not supported; export it as 0.4 "
                       "or 0.5",
                       version ? gp_shown(gp_zarr_name_of(version)).text : "0.6");
    image->level_count = cJSON_GetArraySize(gp_zarr_member(pyramid, "datasets"));
    if (image->level_count < 1 || image->level_count > GP_ZARR_MOST_LEVELS)
        return gp_fail(error, GP_FAILED,
                       "it lists %d levels, and an image has from 1 to %d; export the store again",
                       image->level_count, GP_ZARR_MOST_LEVELS);
    if (!axes)
        assume_axes(image);
    return !axes || gp_zarr_parse_axes(axes, image, region, error);
}

static bool parse_image(const char *store, const char *path, const gp_zarr_node *node,
                        gp_zarr_image *image, gp_region *region, gp_error *error) {
    const cJSON *pyramids = gp_zarr_member(node->ome, "multiscales");
    const cJSON *pyramid = cJSON_GetArrayItem(pyramids, 0);
    *image = (gp_zarr_image){node->format, node->document,
                             .pyramid_count = cJSON_GetArraySize(pyramids)};
    if (!pyramid) {
        gp_fail(error, GP_FAILED,
                "the image is missing, or has no `multiscales` metadata; copy the store again, "
                "with its hidden files");
        return gp_zarr_locate(path, "", error);
    }
    if (!parse_pyramid(node->ome, pyramid, image, region, error))
        return gp_zarr_locate(path, node->document.name, error);
    gp_zarr_level *level = image->levels = GP_NEW(region, gp_zarr_level, image->level_count);
    if (!level)
        return gp_fail_memory(error);
    for (const cJSON *at = gp_zarr_member(pyramid, "datasets")->child; at; at = at->next, level++) {
        place_level(pyramid, at, image->rank, level);
        level->path = gp_zarr_child(store, path, gp_zarr_member(at, "path"), region, error);
        if (!level->path)
            return false;
    }
    return parse_channels(node->ome, image, region, error);
}

bool gp_zarr_image_read(const char *store, const char *path, gp_zarr_image *image,
                        gp_region *region, gp_error *error) {
    gp_zarr_node node;
    bool ok = gp_zarr_node_read(store, path, &node, error) &&
              parse_image(store, path, &node, image, region, error);
    gp_zarr_node_free(&node);
    return ok;
}

gp_shape gp_zarr_shape_of(const gp_zarr_image *image, const gp_zarr_dimensions *sizes) {
    gp_shape shape = {{1, 1, 1, 1, 1}};
    for (int d = 0; d < image->rank; d++)
        if (image->axes[d].axis != GP_AXES)
            shape.size[image->axes[d].axis] = sizes->of[d];
    return shape;
}

static bool check_rank(const gp_zarr_image *image, const gp_zarr_array *array, gp_error *error) {
    if (array->rank == image->rank)
        return true;
    gp_fail(error, GP_FAILED,
            "the array has %d dimensions, but its image has %d axes; correct `axes` in the image's "
            "metadata",
            array->rank, image->rank);
    return gp_zarr_locate(array->path, "", error);
}

bool gp_zarr_level_read(const char *store, const gp_zarr_image *image, int level,
                        gp_zarr_array *array, gp_error *error) {
    return gp_zarr_array_read(store, image->levels[level].path, array, error) &&
           check_rank(image, array, error);
}

bool gp_zarr_level_read_shape(const char *store, const gp_zarr_image *image, int level,
                              gp_shape *shape, gp_error *error) {
    gp_zarr_array array;
    if (!gp_zarr_array_read_shape(store, image->levels[level].path, &array, error) ||
        !check_rank(image, &array, error))
        return false;
    *shape = gp_zarr_shape_of(image, &array.shape);
    return true;
}
