/* An OME-Zarr image: a group whose `multiscales` names its axes, and an array for each level. */
#ifndef GP_FORMATS_ZARR_IMAGE_H
#define GP_FORMATS_ZARR_IMAGE_H

#include "engine/formats/zarr/array.h"

enum { GP_ZARR_MOST_LEVELS = 64 };

typedef struct {
    const char *name;
    const char *unit; /* as it is spelled; NULL if there is none */
    gp_axis axis;     /* GP_AXES if it is none of gpipe's */
} gp_zarr_axis;

typedef struct {
    const char *path; /* of its array, in the store */
    /* By dimension and in its unit, with the multiscales' own transformation applied. A scale is 0
     * if the level has none. */
    double scale[GP_ZARR_MOST_DIMENSIONS], translation[GP_ZARR_MOST_DIMENSIONS];
} gp_zarr_level;

typedef struct {
    int format; /* of Zarr: 2 for OME-Zarr up to 0.4, and 3 for 0.5 */
    gp_zarr_document document;
    int rank;
    gp_zarr_axis axes[GP_ZARR_MOST_DIMENSIONS]; /* Y and X are among them, and none comes twice */
    gp_zarr_level *levels;
    int level_count;
    int pyramid_count; /* how many multiscales the group has; the first is the one described */

    /* As `omero` lists them, which need not be as many as the arrays have. */
    const char **channel_names; /* "" where unknown */
    gp_color *channel_colors;
    int channel_count;
} gp_zarr_image;

/* Reads the group, and none of its arrays. All that the image points to lies in the region. */
bool gp_zarr_image_read(const char *store, const char *path, gp_zarr_image *image,
                        gp_region *region, gp_error *error);

/* Reads a level's array, and checks that it has the image's axes. */
bool gp_zarr_level_read(const char *store, const gp_zarr_image *image, int level,
                        gp_zarr_array *array, gp_error *error);
bool gp_zarr_level_read_shape(const char *store, const gp_zarr_image *image, int level,
                              gp_shape *shape, gp_error *error);

/* Sizes in gpipe's order, with 1 for an axis that the image lacks. */
gp_shape gp_zarr_shape_of(const gp_zarr_image *image, const gp_zarr_dimensions *sizes);

/* Fills in `rank` and `axes` from a list of names, or of objects with a name, a type and a unit. */
bool gp_zarr_parse_axes(const cJSON *list, gp_zarr_image *image, gp_region *region,
                        gp_error *error);

#endif
