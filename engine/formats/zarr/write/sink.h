/* An OME-Zarr image or label image as a sink. */
#ifndef GP_FORMATS_ZARR_WRITE_SINK_H
#define GP_FORMATS_ZARR_WRITE_SINK_H

#include "engine/formats/format.h"

/* As in gp_folder_format and gp_format. */
bool gp_zarr_check(const char *path, const gp_image *image, const gp_write_options *options,
                   const gp_planned_output *owner, gp_error *error);
gp_sink *gp_zarr_sink_open(const char *path, const gp_image *image, const gp_write_options *options,
                           const gp_log *log, gp_error *error);

#endif
