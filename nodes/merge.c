#include "kernels/stacks/gather.h"
#include "nodes/common.h"

typedef struct {
    gp_ports in;
} merge_params;

static const gp_param params[] = {
    {.name = "in",
     .kind = GP_PARAM_INPUTS,
     .offset = offsetof(merge_params, in),
     .help = "The images, in the order of their channels."},
    {0},
};

/* Makes `joint` able to hold `image` too. It stays a mask, or labels, only if both are, and
 * keeps a numbering only if they share it. */
static void widen(gp_image *joint, const gp_image *image) {
    if (image->dtype != joint->dtype)
        joint->dtype =
            gp_dtype_bytes(image->dtype) + gp_dtype_bytes(joint->dtype) == 3 ? GP_U16 : GP_F32;
    if (image->kind != joint->kind)
        joint->kind = GP_KIND_IMAGE;
    if (image->per != joint->per || joint->kind != GP_KIND_LABELS)
        joint->per = GP_PER_PLANE;
    if (image->numbering != joint->numbering)
        joint->numbering = NULL;
}

static bool name_channels(gp_builder *builder, gp_ports ports, gp_image *joint) {
    const char **names = GP_NEW(gp_builder_region(builder), const char *, joint->shape.c);
    gp_color *colors = GP_NEW(gp_builder_region(builder), gp_color, joint->shape.c);
    gp_image_forget_channels(joint);
    for (int i = 0, channel = 0; names && colors && i < ports.count; i++) {
        const gp_image *image = &gp_input(builder, ports.at[i])->image;
        for (int c = 0; c < image->shape.c; c++, channel++) {
            names[channel] = image->channel_names ? image->channel_names[c] : "";
            colors[channel] = image->channel_colors ? image->channel_colors[c] : GP_NO_COLOR;
        }
        if (image->channel_names)
            joint->channel_names = names;
        if (image->channel_colors)
            joint->channel_colors = colors;
    }
    return names && colors;
}

static const gp_value *fitted_input(gp_builder *builder, gp_port port, const gp_image *joint) {
    const gp_value *value = gp_input(builder, port);
    gp_shape shape = value->image.shape;
    shape.y = joint->shape.y;
    shape.x = joint->shape.x;
    return gp_lower_expand(builder, gp_lower_convert(builder, value, joint->dtype), shape);
}

/* Joins the inputs at `ports`, in shares where they are too many for one step. */
static const gp_value *join(gp_builder *builder, gp_ports ports, const gp_image *joint) {
    const gp_gather_args whole = {{0, 1}, {0, 1}};
    gp_step_spec step = {.op = &gp_op_gather,
                         .out = *joint,
                         .args = &whole,
                         .args_bytes = sizeof whole,
                         .local = true,
                         .tiling = GP_POINTWISE};
    step.out.shape.c = 0;
    for (int first = 0, share = GP_CEIL_DIV(ports.count, GP_MAX_INPUTS); first < ports.count;
         first += share) {
        gp_ports part = {ports.at + first, GP_MIN(share, ports.count - first)};
        const gp_value *value =
            part.count == 1 ? fitted_input(builder, part.at[0], joint) : join(builder, part, joint);
        if (!value)
            return NULL;
        step.in[step.inputs++] =
            (gp_operand){.value = value, .c = {.stride = 1, .shift = -step.out.shape.c}};
        step.out.shape.c += value->image.shape.c;
    }
    if (step.out.shape.c != joint->shape.c)
        gp_image_forget_channels(&step.out);
    return gp_emit(builder, &step);
}

static const gp_value *merge_lower(gp_builder *builder, const void *raw) {
    gp_ports ports = ((const merge_params *)raw)->in;
    if (ports.count == 1)
        return gp_input(builder, ports.at[0]);
    gp_image joint;
    if (!gp_broadcast(builder, ports.at, ports.count, 1U << GP_C, &joint))
        return NULL;
    joint.numbering = gp_input(builder, ports.at[0])->image.numbering;
    int64_t channels = 0;
    for (int i = 0; i < ports.count; i++) {
        const gp_image *image = &gp_input(builder, ports.at[i])->image;
        widen(&joint, image);
        channels += image->shape.c;
    }
    if (channels > INT32_MAX)
        return gp_reject(builder, "in", "%lld channels are more than an image can have",
                         (long long)channels);
    joint.shape.c = (int32_t)channels;
    joint.rgb = false;
    if (!name_channels(builder, ports, &joint))
        return gp_out_of_memory(builder);
    return join(builder, ports, &joint);
}

const gp_node_type gp_node_merge = {
    .name = "merge",
    .group = GP_GROUP_STACKS,
    .summary = "Join images as channels.",
    .rules = "The channels of the inputs follow one another, with their names, in the widest of "
             "their types; values are not rescaled. Other axes broadcast. Masks alone give a mask "
             "and labels alone give labels; labels among images make the result `float32`.",
    .equivalent = "numpy.concatenate",
    .example = "{op: merge, in: [raw, mask]}",
    .params = params,
    .params_size = sizeof(merge_params),
    .lower = merge_lower,
};
