/* What all frames of an ND2 file have in common. */
#ifndef GP_FORMATS_ND2_PICTURE_H
#define GP_FORMATS_ND2_PICTURE_H

#include "engine/formats/container/container.h"
#include "engine/formats/nd2/tree.h"

typedef struct {
    gp_image image; /* of one frame */
    gp_sample_type type;
    uint64_t row_bytes;   /* from one row to the next */
    uint64_t pixel_bytes; /* all channels lie side by side */
    uint64_t frame_bytes; /* without the padding of the last row */
    bool deflated, tiled;
    const int32_t *places; /* of each channel within a pixel, in samples */
    bool channels_are_unknown;
    double aspect; /* of a pixel, as stated; 1 if it is not */
} gp_nd2_picture;

/* `metadata` may be NULL. */
bool gp_nd2_picture_read(const gp_nd2_value *attributes, const gp_nd2_value *metadata,
                         gp_region *region, gp_nd2_picture *picture, gp_error *error);

/* The fewest bytes that a frame's chunk can hold. */
uint64_t gp_nd2_least_frame_data(const gp_nd2_picture *picture);

#endif
