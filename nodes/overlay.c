#include "kernels/measure/overlay.h"
#include "nodes/levels.h"

typedef struct {
    gp_port in, outlines;
    gp_per per;
} overlay_params;

static const gp_param params[] = {
    GP_PARAM_IN(overlay_params, "The image."),
    {.name = "outlines",
     .kind = GP_PARAM_INPUT,
     .offset = offsetof(overlay_params, outlines),
     .help = "The labels or mask to outline."},
    {.name = "per",
     .kind = GP_PARAM_CHOICE,
     .offset = offsetof(overlay_params, per),
     .choices = gp_scope_names,
     .fallback = "plane",
     .help = "What shares a contrast: a plane, a Z stack, or all T and Z of a channel."},
    {0},
};

static const gp_value *fill_plane(gp_builder *builder, gp_port port, gp_shape joint) {
    return gp_lower_expand(builder, gp_input(builder, port),
                           (gp_shape){.size = {1, 1, 1, joint.y, joint.x}});
}

static const gp_value *overlay_lower(gp_builder *builder, const void *raw) {
    const overlay_params *p = raw;
    gp_image joint;
    if (!gp_broadcast(builder, (gp_port[]){p->in, p->outlines}, 2, 1U << GP_C, &joint))
        return NULL;
    const gp_image *picture = &gp_input(builder, p->in)->image;
    gp_overlay_args args = {
        .rgb = picture->rgb || (picture->opaque_rgba && picture->kind == GP_KIND_IMAGE),
        .labelled = gp_input(builder, p->outlines)->image.kind == GP_KIND_LABELS,
    };
    const gp_value *image = fill_plane(builder, p->in, joint.shape);
    if (image && image->image.dtype == GP_U32)
        image = gp_lower_convert(builder, image, GP_F32);
    if (!image)
        return NULL;
    gp_step_spec step = {
        .op = &gp_op_overlay,
        .out = gp_image_like(&joint, GP_U8),
        .in = {{.value = image, .c.all = true}, {.c.all = true}, {.c.all = true}},
        .inputs = 3,
        .args = &args,
        .args_bytes = sizeof args,
    };
    step.in[1].value = gp_lower_percentiles(builder, image, p->per, 0.005, 0.001);
    step.in[2].value = fill_plane(builder, p->outlines, joint.shape);
    step.out.shape.c = 3;
    step.out.rgb = true;
    gp_image_forget_channels(&step.out);
    return gp_emit(builder, &step);
}

const gp_node_type gp_node_overlay = {
    .name = "overlay",
    .group = GP_GROUP_OBJECTS,
    .summary = "Draw the outlines of objects on an image, to check them by eye.",
    .rules =
        "Gives 8-bit RGB. The image is stretched from its 0.5th to its 99.9th percentile and "
        "shown in grey; of several channels, each stretched by itself, the brightest shows. An "
        "RGB or opaque RGBA image keeps its colours, under one stretch that covers all three. An "
        "outline is an "
        "object's pixels that have a face neighbour of another label, so touching objects each "
        "have their own; none runs along the image's edge. Its colour comes from the label; a "
        "mask's is yellow. Every channel of `outlines` is drawn, a mask's in different colours.",
    .example = "{op: overlay, in: raw, outlines: objects}",
    .params = params,
    .params_size = sizeof(overlay_params),
    .lower = overlay_lower,
};
