#include "kernels/pictures/composite.h"
#include "engine/base/palette.h"
#include "nodes/pictures.h"

typedef struct {
    gp_port in;
    gp_colors colors;
    gp_numbers range;
    gp_per per;
} composite_params;

static const gp_param params[] = {
    GP_PARAM_IN(composite_params, "The image."),
    {.name = "colors",
     .kind = GP_PARAM_COLORS,
     .offset = offsetof(composite_params, colors),
     .optional = true,
     .help = "One for each channel."},
    {.name = "range",
     .kind = GP_PARAM_RANGES,
     .offset = offsetof(composite_params, range),
     .optional = true,
     .help = "The samples that are black and at full strength, for all channels or for each. "
             "The higher one first inverts."},
    GP_PARAM_CONTRAST_SCOPE(composite_params),
    {0},
};

static void choose_colors(const gp_image *image, gp_tint *tints) {
    gp_palette palette = gp_palette_for(image);
    for (int c = 0; c < image->shape.c; c++)
        tints[c].color = (uint32_t)gp_palette_next(&palette);
}

static gp_stretch given_stretch(const gp_numbers *range, int channel) {
    if (!range->rows)
        return gp_stretch_between(0, 255);
    const double *pair = range->at + (range->rows == 1 ? 0 : 2 * channel);
    return (gp_stretch){pair[0], 255 / (pair[1] - pair[0])};
}

static bool check_counts(gp_builder *builder, const composite_params *p, int channels) {
    const char *plural = channels == 1 ? "" : "s";
    if (p->colors.count && p->colors.count != channels)
        return gp_reject(builder, "colors",
                         "'colors' has %d, but '%s' has %d channel%s; give a colour for each, or "
                         "`select` the channels to show first",
                         p->colors.count, p->in.id, channels, plural);
    if (p->range.rows > 1 && p->range.rows != channels)
        return gp_reject(builder, "range",
                         "'range' has %d pairs, but '%s' has %d channel%s; give one [low, high] "
                         "for all, or one for each",
                         p->range.rows, p->in.id, channels, plural);
    return true;
}

static const gp_value *composite_lower(gp_builder *builder, const void *raw) {
    const composite_params *p = raw;
    const gp_image *image = &gp_input(builder, p->in)->image;
    if (!check_counts(builder, p, image->shape.c))
        return NULL;
    gp_tint *tints = GP_NEW(gp_builder_region(builder), gp_tint, image->shape.c);
    if (!tints)
        return gp_out_of_memory(builder);
    choose_colors(image, tints);
    for (int c = 0; c < p->colors.count; c++)
        tints[c].color = (uint32_t)p->colors.at[c];
    for (int c = 0; c < image->shape.c; c++)
        tints[c].stretch = given_stretch(&p->range, c);

    gp_composite_args args = {.rgb = gp_has_colors(image)};
    gp_step_spec step = {
        .op = &gp_op_composite,
        .out = gp_picture_like(image),
        .args = &args,
        .args_bytes = sizeof args,
        .constants = tints,
        .constant_bytes = (size_t)image->shape.c * sizeof *tints,
        .tiling = {.is_local = true, .whole_inputs = 1U << 1},
    };
    step.out.stretched = true;
    const gp_value *in = gp_lower_stretchable(builder, gp_input(builder, p->in));
    gp_picture_add_input(&step, in);
    if (!p->range.rows && !gp_is_stretched(image))
        gp_picture_add_input(&step, gp_lower_windows(builder, in, p->per));
    return gp_emit(builder, &step);
}

const gp_node_type gp_node_composite = {
    .name = "composite",
    .group = GP_GROUP_STACKS,
    .summary = "Show channels together, each in its colour.",
    .rules = "Gives 8-bit RGB. Each channel is stretched over its `range`, or else as by "
             "`overlay`; then the channels are added in their colours, and clipped. A NaN sample "
             "adds nothing. Without `colors`, channels have the file's colours. If it has none, a "
             "single channel is grey, and several are green, magenta, blue, orange, cyan, red and "
             "yellow, and so on round.",
    .example = "{op: composite, in: raw}",
    .params = params,
    .params_size = sizeof(composite_params),
    .lower = composite_lower,
};
