/* The paraxial Born-Wolf PSF of a widefield microscope. */
#ifndef GP_NODES_OPTICS_H
#define GP_NODES_OPTICS_H

#include "engine/node/param.h"

/* The odd sides (z, y, x) that hold the PSF's light; none is more than the image's plus one. */
void gp_optics_psf_size(const gp_optics *optics, const gp_image *image, int32_t size[3]);

/* Samples it at the centres of voxels, with 1 at the focus. False if memory runs out. */
bool gp_optics_psf(const gp_optics *optics, const gp_calibration *steps, const int32_t size[3],
                   float *psf);

#endif
