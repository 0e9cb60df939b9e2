/* The values that a viewer should show from black to white, for each channel. They come from the
 * samples on a fixed grid, so they cost little and do not depend on the order of the chunks. */
#ifndef GP_FORMATS_ZARR_WRITE_WINDOW_H
#define GP_FORMATS_ZARR_WRITE_WINDOW_H

#include "engine/base/image.h"

typedef struct gp_zarr_sampler gp_zarr_sampler;

typedef struct {
    double min, max;   /* how far a slider goes */
    double start, end; /* start < end */
} gp_zarr_window;

/* Free it with free(). NULL if memory runs out. */
gp_zarr_sampler *gp_zarr_sampler_create(const gp_image *image);

/* Several threads may call this at once. */
void gp_zarr_sampler_take(gp_zarr_sampler *sampler, const gp_patch *patch);

/* Once it has taken the whole image. A thousandth of the samples lies beyond each end. */
gp_zarr_window gp_zarr_window_of(const gp_zarr_sampler *sampler, int channel);

#endif
