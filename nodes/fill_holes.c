#include "kernels/segment/label.h"
#include "nodes/segment.h"

typedef struct {
    gp_port in;
    gp_per per;
} holes_params;

static const gp_param params[] = {
    GP_PARAM_IN(holes_params, "The mask; in any other image, what is not zero."),
    GP_PARAM_PER_OBJECTS(holes_params),
    {0},
};

static const gp_value *holes_lower(gp_builder *builder, const void *raw) {
    const holes_params *p = raw;
    const gp_value *in = gp_input(builder, p->in);
    const gp_value *background = gp_lower_bits(builder, in, GP_BITS_ZERO, NULL);
    return gp_lower_components(builder, &gp_op_fill_holes, background, gp_mask_like(&in->image),
                               gp_per_of(&in->image, p->per), false);
}

const gp_node_type gp_node_fill_holes = {
    .name = "fill_holes",
    .group = GP_GROUP_OBJECTS,
    .summary = "Fill the holes in a mask's objects.",
    .rules = "A hole is background from which no path of background leads to the border, stepping "
             "between pixels that share a face. Per volume, the first and last slices are border "
             "too, so a tube that is open at an end stays hollow. Gives a mask.",
    .equivalent = "scipy.ndimage.binary_fill_holes",
    .example = "{op: fill_holes, in: mask}",
    .params = params,
    .params_size = sizeof(holes_params),
    .lower = holes_lower,
};
