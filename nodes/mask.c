#include "kernels/shapes/mask.h"
#include "nodes/segment.h"

typedef struct {
    gp_port in, inside, outside;
} mask_params;

static const gp_param params[] = {
    GP_PARAM_IN(mask_params, "The image, mask or labels."),
    {.name = "inside",
     .kind = GP_PARAM_INPUT,
     .offset = offsetof(mask_params, inside),
     .optional = true,
     .help = "Keep the samples where this is not zero. Give this or `outside`."},
    {.name = "outside",
     .kind = GP_PARAM_INPUT,
     .offset = offsetof(mask_params, outside),
     .optional = true,
     .help = "Keep the samples where this is zero."},
    {0},
};

static const char *mask_check(const void *raw, gp_error *error) {
    const mask_params *p = raw;
    if (!p->inside.id != !p->outside.id)
        return NULL;
    gp_fail(error, GP_INVALID, "%s",
            p->inside.id ? "give 'inside' or 'outside', not both; for both, chain two `mask` nodes"
                         : "needs 'inside' or 'outside': the node whose objects say what to keep");
    return p->inside.id ? "outside" : "op";
}

static const gp_value *mask_lower(gp_builder *builder, const void *raw) {
    const mask_params *p = raw;
    gp_port where = p->inside.id ? p->inside : p->outside;
    const gp_value *in = gp_input(builder, p->in);
    gp_image out;
    if (!gp_broadcast(builder, (gp_port[]){p->in, where}, 2, 0, &out))
        return NULL;
    out.numbering = in->image.numbering;
    out.rgb = out.rgb && out.kind == GP_KIND_IMAGE;
    out.opaque_rgba = false;
    out.stretched = in->image.stretched;
    const gp_value *bits = gp_lower_bits(
        builder, gp_lower_fitted(builder, gp_input(builder, where), out.shape, GP_PER_PLANE),
        p->inside.id ? GP_BITS_NONZERO : GP_BITS_ZERO, NULL);
    in = gp_lower_fitted(builder, in, out.shape, GP_PER_PLANE);
    return gp_emit(builder, &(gp_step_spec){
                                .op = &gp_op_mask,
                                .out = out,
                                .in = {{.value = in}, {.value = bits}},
                                .inputs = 2,
                                .local = true,
                                .tiling = GP_POINTWISE,
                            });
}

const gp_node_type gp_node_mask = {
    .name = "mask",
    .group = GP_GROUP_OBJECTS,
    .summary = "Keep what lies inside or outside other objects.",
    .rules = "The samples that are not kept become 0. The type is kept, a mask stays a mask, and "
             "labels keep their numbers, even where an object falls into pieces: cells `outside` "
             "their nuclei are the cytoplasm of those same cells. NaN is not zero. An axis of "
             "size 1 is broadcast.",
    .equivalent = "numpy.where",
    .example = "{op: mask, in: raw, inside: objects}",
    .params = params,
    .params_size = sizeof(mask_params),
    .check = mask_check,
    .lower = mask_lower,
};
