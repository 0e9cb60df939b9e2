#include "nodes/pictures.h"

bool gp_has_colors(const gp_image *image) {
    return image->rgb || (image->opaque_rgba && image->kind == GP_KIND_IMAGE);
}

bool gp_is_stretched(const gp_image *image) {
    return image->rgb && image->stretched;
}

gp_image gp_picture_like(const gp_image *image) {
    gp_image picture = gp_image_like(image, GP_U8);
    picture.shape.c = 3;
    picture.rgb = true;
    gp_image_forget_channels(&picture);
    return picture;
}

const gp_value *gp_lower_stretchable(gp_builder *builder, const gp_value *value) {
    return value && value->image.dtype == GP_U32 ? gp_lower_convert(builder, value, GP_F32) : value;
}

const gp_value *gp_lower_windows(gp_builder *builder, const gp_value *value, gp_per per) {
    return value ? gp_lower_percentiles(builder, value, per, 0.005, 0.001) : NULL;
}

void gp_picture_add_input(gp_step_spec *step, const gp_value *value) {
    step->in[step->inputs++] = (gp_operand){.value = value, .c.all = true};
}
