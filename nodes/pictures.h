/* What the nodes that draw 8-bit RGB share. */
#ifndef GP_NODES_PICTURES_H
#define GP_NODES_PICTURES_H

#include "nodes/levels.h"

#define GP_PARAM_CONTRAST_SCOPE(type)                                                              \
    {                                                                                              \
        .name = "per", .kind = GP_PARAM_CHOICE, .offset = offsetof(type, per),                     \
        .choices = gp_scope_names, .fallback = "plane",                                            \
        .help = "What shares a contrast: a plane, a Z stack, or all T and Z of a channel."         \
    }

/* Whether the first three channels are red, green and blue. */
bool gp_has_colors(const gp_image *image);

/* Whether it comes from `composite`, and so is shown as it is. */
bool gp_is_stretched(const gp_image *image);

/* 8-bit RGB of the same T, Z, Y, X and calibration. */
gp_image gp_picture_like(const gp_image *image);

/* `value` in a type that kernels/pictures/stretch.h takes. */
const gp_value *gp_lower_stretchable(gp_builder *builder, const gp_value *value);

/* The black and white of each channel of such a value. */
const gp_value *gp_lower_windows(gp_builder *builder, const gp_value *value, gp_per per);

/* Gives a step one more input, with all its channels. */
void gp_picture_add_input(gp_step_spec *step, const gp_value *value);

#endif
