/* The samples of an ND2 file. A frame holds all channels of one plane, interleaved. */
#ifndef GP_FORMATS_ND2_FRAMES_H
#define GP_FORMATS_ND2_FRAMES_H

#include "engine/formats/nd2/picture.h"

/* Checks that the file has room for all its frames, and the first one's header. */
bool gp_nd2_frames_check(const gp_infile *file, const gp_nd2_chunks *chunks,
                         const gp_nd2_picture *picture, gp_error *error);

/* When a frame was taken; NaN or below 0 if that is not known. For while headers are read. */
bool gp_nd2_frame_time(const gp_infile *file, const gp_nd2_chunks *chunks,
                       const gp_nd2_frame *frame, double *ms, gp_error *error);

/* What is best read at once. */
gp_shape gp_nd2_frame_piece(const gp_nd2_picture *picture);

bool gp_nd2_frame_fetch(const gp_infile *file, const gp_nd2_picture *picture,
                        const gp_nd2_frame *frame, const gp_patch *parts, int count,
                        gp_delivery *to, gp_error *error);

#endif
