/* Where the samples of a Leica image lie in its block, and what they stand for. */
#ifndef GP_FORMATS_LIF_LAYOUT_H
#define GP_FORMATS_LIF_LAYOUT_H

#include "engine/formats/container/container.h"
#include "engine/formats/lif/project.h"

typedef struct {
    const gp_lif_image *image;
    /* An absent dimension has size 1. The entry for C is not used. */
    gp_lif_dimension axes[GP_AXES], tiles;
    gp_lif_dimension wavelengths[2]; /* the slower one first */
    int *order;                      /* of the stored channels: as they lie, but red first */
    uint64_t *channel_offsets;       /* for each wavelength, each of those */
    uint64_t frame_bytes;            /* from the start of a frame of one tile to its last sample */
    uint64_t bytes;                  /* the same for all the frames of all tiles */
    uint64_t start;                  /* of the series, in the file; left for the caller */
} gp_lif_layout;

/* Gives the image its shape and type too. Warns of the dimensions that it leaves out. */
bool gp_lif_layout_make(gp_lif_layout *layout, const gp_lif_image *image, gp_stored_image *stored,
                        const gp_log *log, gp_error *error);

/* Gives the image its calibration, and its channels their names and colours. */
bool gp_lif_layout_label(const gp_lif_layout *layout, gp_stored_image *stored,
                         const gp_read_options *options, const gp_log *log, gp_error *error);

#endif
