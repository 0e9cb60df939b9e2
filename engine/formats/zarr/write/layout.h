/* The axes, levels and chunks of an OME-Zarr image that is written, or that labels are written for.
 */
#ifndef GP_FORMATS_ZARR_WRITE_LAYOUT_H
#define GP_FORMATS_ZARR_WRITE_LAYOUT_H

#include "engine/formats/pyramid/pyramid.h"

/* By gp_axis, in each axis's unit. */
typedef struct {
    double scale[GP_AXES], translation[GP_AXES];
} gp_zarr_placement;

typedef struct {
    int format; /* of Zarr: 2 for OME-Zarr 0.4, and 3 for 0.5 */
    int rank;
    gp_axis order[GP_AXES];                      /* of the arrays' dimensions, as in TCZYX */
    const char *names[GP_AXES], *units[GP_AXES]; /* by gp_axis; a unit may be NULL */
    gp_levels levels;
    gp_zarr_placement placements[GP_MOST_PYRAMID_LEVELS];
    bool is_consolidated; /* its group keeps a copy of the metadata of all that lies in it */
} gp_zarr_layout;

/* Leaves out the axes of size 1 that have no calibration. */
void gp_zarr_layout_plan(gp_zarr_layout *layout, const gp_image *image,
                         const gp_write_options *options);

/* Of the image in this folder. Names and units lie in the region. Messages do not name it. */
bool gp_zarr_layout_read(gp_zarr_layout *layout, const char *folder, gp_region *region,
                         gp_error *error);

/* Turns an image's layout into that of its labels, so that each level lies on the image's. Fails
 * with GP_INVALID if their size or their options contradict it. */
bool gp_zarr_layout_for_labels(gp_zarr_layout *layout, const gp_image *labels,
                               const gp_write_options *options, gp_error *error);

/* What one file of a level holds: a chunk, or in version 3 a shard of them. */
gp_shape gp_zarr_file_shape(const gp_zarr_layout *layout, int level, gp_dtype dtype);

#endif
