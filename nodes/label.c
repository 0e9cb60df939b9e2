#include "kernels/segment/label.h"
#include "nodes/segment.h"

typedef struct {
    gp_port in;
    enum { CONNECT_FULL, CONNECT_FACE } connectivity;
    gp_per per;
} label_params;

static const char *const connectivities[] = {"full", "face", NULL};

static const gp_param params[] = {
    GP_PARAM_IN(label_params, "The mask; in any other image, what is not zero."),
    {.name = "connectivity",
     .kind = GP_PARAM_CHOICE,
     .offset = offsetof(label_params, connectivity),
     .choices = connectivities,
     .fallback = "full",
     .help = "Which pixels touch: `full` is 8 neighbours (26 in a volume), `face` is 4 (6)."},
    GP_PARAM_PER_OBJECTS(label_params),
    {0},
};

static const gp_value *label_lower(gp_builder *builder, const void *raw) {
    const label_params *p = raw;
    const gp_value *in = gp_input(builder, p->in);
    gp_warn_if_unthresholded(builder, p->in);
    gp_per per = gp_per_of(&in->image, p->per);
    return gp_lower_components(
        builder, &gp_op_label, gp_lower_bits(builder, in, GP_BITS_NONZERO, NULL),
        gp_labels_like(&in->image, per), per, p->connectivity == CONNECT_FULL);
}

const gp_node_type gp_node_label = {
    .name = "label",
    .group = GP_GROUP_OBJECTS,
    .summary = "Number the connected objects of a mask.",
    .rules = "Objects are numbered from 1 in each plane or volume, in raster order of their first "
             "pixels; the background is 0. NaN is not zero, so it belongs to an object.",
    .equivalent = "scipy.ndimage.label",
    .example = "{op: label, in: mask}",
    .params = params,
    .params_size = sizeof(label_params),
    .lower = label_lower,
};
