#include "kernels/pictures/overlay.h"
#include "nodes/objects.h"
#include "nodes/pictures.h"

typedef struct {
    gp_port in;
    gp_ports outlines;
    gp_colors colors;
    bool numbers;
    gp_per per;
} overlay_params;

static const gp_param params[] = {
    GP_PARAM_IN(overlay_params, "The image."),
    {.name = "outlines",
     .kind = GP_PARAM_INPUTS,
     .offset = offsetof(overlay_params, outlines),
     .bare_if_single = true,
     .help = "The labels or masks to outline. Later ones are drawn over earlier ones."},
    {.name = "colors",
     .kind = GP_PARAM_COLORS,
     .offset = offsetof(overlay_params, colors),
     .optional = true,
     .help = "One for each of `outlines`."},
    {.name = "numbers",
     .kind = GP_PARAM_BOOL,
     .offset = offsetof(overlay_params, numbers),
     .optional = true,
     .help = "Whether to write the labels of the first of `outlines`. Off unless given."},
    GP_PARAM_CONTRAST_SCOPE(overlay_params),
    {0},
};

static const char *overlay_check(const void *raw, gp_error *error) {
    const overlay_params *p = raw;
    if (!p->colors.count || p->colors.count == p->outlines.count)
        return NULL;
    gp_fail(error, GP_INVALID,
            "'colors' has %d, but 'outlines' has %d; give a colour for each outline (the colours "
            "of channels belong to `composite`)",
            p->colors.count, p->outlines.count);
    return "colors";
}

static const gp_value *fill_plane(gp_builder *builder, const gp_value *value, gp_shape joint) {
    return gp_lower_expand(builder, value, (gp_shape){.size = {1, 1, 1, joint.y, joint.x}});
}

static bool broadcast_inputs(gp_builder *builder, const overlay_params *p, gp_image *joint) {
    gp_port *ports = GP_NEW(gp_builder_region(builder), gp_port, 1 + p->outlines.count);
    if (!ports)
        return gp_out_of_memory(builder);
    ports[0] = p->in;
    memcpy(ports + 1, p->outlines.at, (size_t)p->outlines.count * sizeof *ports);
    return gp_broadcast(builder, ports, 1 + p->outlines.count, 1U << GP_C, joint);
}

/* Digits grow with the picture, so that they can be read when it is fitted to a screen. */
static int32_t digit_scale(gp_shape shape) {
    return (int32_t)fmin(1 + sqrt((double)shape.y * shape.x) / 1024, GP_NUMBERS_MOST_SCALE);
}

/* Labels of a volume are taken plane by plane too, so each slice of an object has its number. */
static const gp_value *lower_ink(gp_builder *builder, gp_port port, gp_shape joint) {
    const gp_value *labels = gp_input_labels(builder, "numbers", port);
    if (!labels || !gp_check_measurable(builder, "numbers", port.id, joint, false))
        return NULL;
    const gp_value *centres = gp_lower_each_object(
        builder, fill_plane(builder, labels, joint),
        (gp_each_object_args){.kind = GP_EACH_OBJECT_CENTRES, .keeps_numbers = true});
    if (!centres)
        return NULL;
    uint64_t font[GP_DIGIT_HEIGHT];
    gp_digit_rows(font);
    gp_numbers_args args = {.scale = digit_scale(joint)};
    gp_step_spec step = {
        .op = &gp_op_numbers,
        .out = {.shape = centres->image.shape, .dtype = GP_U32},
        .args = &args,
        .args_bytes = sizeof args,
        .constants = font,
        .constant_bytes = sizeof font,
        .tiling = GP_WITHIN(gp_number_height(args.scale) / 2 + 1,
                            gp_number_width(UINT32_MAX, args.scale) / 2 + 1),
    };
    step.out.shape.c = 1;
    gp_picture_add_input(&step, centres);
    return gp_emit(builder, &step);
}

/* A picture in the making. One step draws as many layers as it has inputs for. */
typedef struct {
    gp_builder *builder;
    gp_image picture;
    gp_step_spec step;
    gp_overlay_args args;
    uint32_t mask_hues; /* how many channels of masks have been drawn */
} drawing;

static void start_step(drawing *d, const gp_value *image, gp_backdrop backdrop) {
    d->args = (gp_overlay_args){.backdrop = backdrop};
    d->step = (gp_step_spec){.op = &gp_op_overlay,
                             .out = d->picture,
                             .args = &d->args,
                             .args_bytes = sizeof d->args,
                             .tiling = GP_WITHIN(1, 1)};
    d->step.tiling.whole_inputs = backdrop == GP_BACKDROP_STRETCHED ? 0 : 1U << 1;
    gp_picture_add_input(&d->step, image);
}

/* A label has the same hue in every layer, so that a nucleus matches its ring. */
static void add_layer(drawing *d, gp_port port, gp_color color) {
    if (d->args.layer_count == GP_OVERLAY_LAYERS)
        start_step(d, gp_emit(d->builder, &d->step), GP_BACKDROP_STRETCHED);
    const gp_value *objects = gp_input(d->builder, port);
    gp_layer *layer = &d->args.layers[d->args.layer_count++];
    layer->color = color;
    if (objects->image.kind != GP_KIND_LABELS) {
        layer->first_hue = d->mask_hues;
        d->mask_hues += (uint32_t)objects->image.shape.c;
        if (objects->image.dtype == GP_U32)
            objects = gp_lower_byte_mask(d->builder, objects);
    }
    gp_picture_add_input(&d->step, fill_plane(d->builder, objects, d->picture.shape));
}

static const gp_value *overlay_lower(gp_builder *builder, const void *raw) {
    const overlay_params *p = raw;
    gp_image joint;
    if (!broadcast_inputs(builder, p, &joint))
        return NULL;
    const gp_image *in = &gp_input(builder, p->in)->image;
    drawing d = {.builder = builder, .picture = gp_picture_like(&joint)};
    d.picture.stretched = gp_is_stretched(in);
    const gp_value *image =
        gp_lower_stretchable(builder, fill_plane(builder, gp_input(builder, p->in), joint.shape));
    if (d.picture.stretched) {
        start_step(&d, image, GP_BACKDROP_STRETCHED);
    } else {
        start_step(&d, image, gp_has_colors(in) ? GP_BACKDROP_RGB : GP_BACKDROP_GREY);
        gp_picture_add_input(&d.step, gp_lower_windows(builder, image, p->per));
    }
    for (int i = 0; i < p->outlines.count; i++)
        add_layer(&d, p->outlines.at[i], p->colors.count ? p->colors.at[i] : GP_NO_COLOR);
    d.args.numbers = p->numbers;
    if (p->numbers)
        gp_picture_add_input(&d.step, lower_ink(builder, p->outlines.at[0], joint.shape));
    return gp_emit(builder, &d.step);
}

const gp_node_type gp_node_overlay = {
    .name = "overlay",
    .group = GP_GROUP_OBJECTS,
    .summary = "Draw the outlines of objects on an image, to check them by eye.",
    .rules =
        "Gives 8-bit RGB. The image is stretched from its 0.5th to its 99.9th percentile and "
        "shown in grey; of several channels, each stretched by itself, the brightest shows. An "
        "RGB or opaque RGBA image keeps its colours, under one stretch that covers all three. A "
        "picture from `composite` is not stretched again. An outline is an object's pixels that "
        "have a face neighbour of another label, so touching objects each have their own; none "
        "runs along the image's edge. Every channel of `outlines` is drawn. Without `colors`, an "
        "outline's colour comes from its label; the first mask's is yellow, and each further mask "
        "or channel has another. `numbers` writes each label over the outlines, in white on "
        "black, at the centroid of the object's pixels in that plane.",
    .example = "{op: overlay, in: raw, outlines: objects}",
    .params = params,
    .params_size = sizeof(overlay_params),
    .check = overlay_check,
    .lower = overlay_lower,
};
