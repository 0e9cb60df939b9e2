#include "kernels/segment/label.h"
#include "nodes/morphology.h"
#include "nodes/segment.h"

#include <float.h>
#include <math.h>

typedef struct {
    gp_port in, mask;
    gp_extent size;
    double above;
} maxima_params;

enum { PARAM_SIZE = 1 };

static const gp_param params[] = {
    GP_PARAM_IN(maxima_params, "The image."),
    [PARAM_SIZE] = {.name = "size",
                    .kind = GP_PARAM_EXTENT,
                    .offset = offsetof(maxima_params, size),
                    .min = 1,
                    .max = GP_MAX_PEAK_WINDOW,
                    .rule = GP_LENGTH_ODD_SIZE,
                    .help = "The box in which a maximum must be the highest sample."},
    {.name = "above",
     .kind = GP_PARAM_NUMBER,
     .offset = offsetof(maxima_params, above),
     .fallback = "0",
     .help = "Only samples over this value count."},
    {.name = "mask",
     .kind = GP_PARAM_INPUT,
     .offset = offsetof(maxima_params, mask),
     .optional = true,
     .help = "Only samples where this is not zero count."},
    {0},
};

const gp_value *gp_lower_maxima(gp_builder *builder, const gp_value *in, gp_pixels size,
                                double above, const gp_value *mask_bits, gp_image out) {
    if (!in)
        return NULL;
    const gp_value *top = gp_lower_dilate_box(builder, in, size);
    gp_bits_args args = {
        .test = GP_BITS_PEAK,
        .masked = mask_bits != NULL,
        .above = above < -FLT_MAX  ? -INFINITY
                 : above > FLT_MAX ? INFINITY
                                   : (float)above,
        .above_int = (int64_t)floor(fmin(fmax(above, -1), UINT32_MAX)),
    };
    gp_step_spec peaks = {
        .op = &gp_op_bits,
        .out = gp_bits_like(&out),
        .in = {{.value = gp_lower_fitted(builder, in, out.shape, GP_PER_PLANE)},
               {.value = gp_lower_fitted(builder, top, out.shape, GP_PER_PLANE)},
               {.value = mask_bits}},
        .inputs = 2 + args.masked,
        .args = &args,
        .args_bytes = sizeof args,
        .local = true,
    };
    return gp_lower_components(builder, &gp_op_label, gp_emit(builder, &peaks), out, out.per, true);
}

static const gp_value *maxima_lower(gp_builder *builder, const void *raw) {
    const maxima_params *p = raw;
    const gp_value *in = gp_input(builder, p->in), *mask = gp_input(builder, p->mask);
    gp_image joint;
    gp_pixels size;
    if (!gp_broadcast(builder, (gp_port[]){p->in, p->mask}, 2, 0, &joint) ||
        !gp_extent_pixels(builder, &params[PARAM_SIZE], &p->size, &in->image, 1, &size))
        return NULL;
    const gp_value *bits = gp_lower_bits(
        builder, gp_lower_fitted(builder, mask, joint.shape, GP_PER_PLANE), GP_BITS_NONZERO, NULL);
    if (mask && !bits)
        return NULL;
    return gp_lower_maxima(builder, in, size, p->above, bits,
                           gp_labels_like(&joint, size.z > 1 ? GP_PER_VOLUME : GP_PER_PLANE));
}

const gp_node_type gp_node_maxima = {
    .name = "maxima",
    .group = GP_GROUP_OBJECTS,
    .summary = "Label the local maxima.",
    .rules = "A maximum is a sample over `above` that equals the highest in the box around it. "
             "Maxima that touch, even at a corner, share a label; labels are numbered as by "
             "`label`, per volume if `size` has a z over 1. Samples outside `mask` are never "
             "maxima but still compete in the box. NaN does neither. For a `float32` image, "
             "`above` is rounded to that type.",
    .example = "{op: maxima, in: raw, size: 7, above: 1000}",
    .params = params,
    .params_size = sizeof(maxima_params),
    .lower = maxima_lower,
};
