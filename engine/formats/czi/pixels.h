/* Reads the samples of a scene. A piece is a compressed tile, or a band of an uncompressed one. */
#ifndef GP_FORMATS_CZI_PIXELS_H
#define GP_FORMATS_CZI_PIXELS_H

#include "engine/formats/czi/scene.h"

/* Sets the image's `piece` and `compression`. */
void gp_czi_describe_pieces(const gp_czi_scene *scene, gp_stored_image *stored);

/* For gp_container_format. */
bool gp_czi_find(const gp_stored_image *stored, const gp_patch *patch, gp_piece_wants *wants);
bool gp_czi_fetch(const gp_stored_image *stored, uint64_t piece, const gp_patch *parts, int count,
                  gp_delivery *to, gp_error *error);

#endif
