/* Lists the images of a store, which are its series. */
#ifndef GP_FORMATS_ZARR_READ_SERIES_H
#define GP_FORMATS_ZARR_READ_SERIES_H

#include "engine/formats/zarr/image.h"

enum { GP_ZARR_MOST_SERIES = 1 << 20 };

/* A container's `index`. Its `series_names` are the images' paths, with "." for the store itself.
 */
typedef struct {
    gp_zarr_document root;
    bool is_bare; /* an array without OME metadata */
} gp_zarr_index;

bool gp_zarr_list_series(gp_container *container, gp_error *error);

/* A format's `folder_role` and `warn_of_gaps`. */
gp_folder_role gp_zarr_folder_role(const char *folder);
void gp_zarr_warn_of_gaps(const char *folder, const gp_log *log);

#endif
