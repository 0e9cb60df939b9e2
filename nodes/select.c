#include "kernels/stacks/gather.h"
#include "nodes/common.h"
#include "nodes/tiled/stitches.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    gp_port in;
    gp_indices along[GP_AXES];
} select_params;

#define AXIS_PARAM(letter, axis, text)                                                             \
    {                                                                                              \
        .name = (letter), .kind = GP_PARAM_INDICES,                                                \
        .offset = offsetof(select_params, along[axis]), .optional = true, .named = (axis) == GP_C, \
        .help = (text)                                                                             \
    }

static const gp_param params[] = {
    GP_PARAM_IN(select_params, "The image."),
    AXIS_PARAM("t", GP_T, "The frames to keep."),
    AXIS_PARAM("z", GP_Z, "The slices to keep."),
    AXIS_PARAM("c", GP_C, "The channels to keep, by index or by name."),
    AXIS_PARAM("y", GP_Y, "The rows to keep."),
    AXIS_PARAM("x", GP_X, "The columns to keep."),
    {0},
};

/* `count` indices, `step` apart from `start`. The step is 0 where they are not evenly spaced, and
 * only then is there a list. */
typedef struct {
    int32_t start, step, count;
    const int32_t *list;
} axis_selection;

static axis_selection from_list(const int32_t *list, int count) {
    int32_t step = count > 1 ? list[1] - list[0] : 1;
    for (int i = 2; i < count; i++)
        step = list[i] - list[i - 1] == step ? step : 0;
    return (axis_selection){list[0], step, count, step ? NULL : list};
}

static int32_t index_at(const axis_selection *chosen, int32_t i) {
    return chosen->list ? chosen->list[i] : chosen->start + i * chosen->step;
}

static bool is_everything(const axis_selection *chosen, int32_t size) {
    return chosen->step == 1 && chosen->count == size;
}

static void reject_index(gp_builder *builder, const char *id, gp_shape shape, int axis,
                         int32_t index) {
    static const char *const nouns[] = {"frame", "slice", "channel", "row", "column"};
    const char *name = params[1 + axis].name;
    char cure[160];
    if (shape.size[axis] > 1)
        snprintf(cure, sizeof cure, "its %ss run from 0 to %d", nouns[axis], shape.size[axis] - 1);
    else if (axis <= GP_C && (shape.t > 1 || shape.z > 1))
        snprintf(cure, sizeof cure,
                 "if its pages are %ss, name the axes where it is loaded, as in `axes: %s`",
                 nouns[axis], name);
    else
        snprintf(cure, sizeof cure, "its only %s is number 0", nouns[axis]);
    gp_reject(builder, name, "'%s' asks for index %d, which is outside '%s' (%s); %s", name, index,
              id, gp_shape_phrase(shape).text, cure);
}

static void reject_name(gp_builder *builder, const char *id, const gp_image *image,
                        const char *name, int matches) {
    gp_text known = {0};
    for (int c = 0; image->channel_names && c < image->shape.c; c++)
        if (*image->channel_names[c])
            gp_text_printf(&known, "%s'%s' (%d)", *gp_text_string(&known) ? ", " : "",
                           image->channel_names[c], c);
    if (*gp_text_string(&known))
        gp_reject(builder, "c", "'%s' has %s named '%s'; give %s of %s", id,
                  matches ? "several channels" : "no channel", name,
                  matches ? "the index of one" : "the name or the index of one",
                  gp_text_string(&known));
    else
        gp_reject(builder, "c",
                  "'%s' (%s) has no channel named '%s', nor any other name; give an index from 0, "
                  "or name the channels where it is loaded, as in `channels: [DAPI, GFP]`",
                  id, gp_shape_phrase(image->shape).text, name);
    gp_text_free(&known);
}

/* Puts the index of each channel that `wanted` gives by name into its list. */
static bool look_up_names(gp_builder *builder, gp_port port, gp_indices *wanted) {
    const gp_image *image = &gp_input(builder, port)->image;
    if (!wanted->list)
        return true;
    int32_t *list = gp_region_copy(gp_builder_region(builder), wanted->list,
                                   sizeof *list * (size_t)wanted->count);
    if (!list)
        return gp_out_of_memory(builder);
    wanted->list = list;
    for (int i = 0; i < wanted->count; i++) {
        const char *name = wanted->names[i];
        int matches = 0;
        for (int c = 0; name && image->channel_names && c < image->shape.c; c++)
            if (strcmp(image->channel_names[c], name) == 0 && !matches++)
                list[i] = c;
        if (name && matches != 1) {
            reject_name(builder, port.id, image, name, matches);
            return false;
        }
    }
    return true;
}

static bool resolve(gp_builder *builder, const select_params *p, int axis, gp_shape shape,
                    axis_selection *chosen) {
    const gp_indices *wanted = &p->along[axis];
    const char *name = params[1 + axis].name;
    int32_t size = shape.size[axis], highest = 0;
    *chosen = (axis_selection){0, 1, size, NULL};
    if (wanted->given && wanted->list) {
        for (int i = 0; i < wanted->count; i++)
            highest = GP_MAX(highest, wanted->list[i]);
        *chosen = wanted->count ? from_list(wanted->list, wanted->count) : (axis_selection){0};
    } else if (wanted->given) {
        int32_t stop = wanted->stop < 0 ? size : wanted->stop;
        int32_t count = stop > wanted->start ? (stop - wanted->start - 1) / wanted->step + 1 : 0;
        *chosen = (axis_selection){wanted->start, count > 1 ? wanted->step : 1, count, NULL};
        highest = count ? index_at(chosen, count - 1) : wanted->start;
    }
    if (highest >= size)
        reject_index(builder, p->in.id, shape, axis, highest);
    else if (!chosen->count)
        gp_reject(builder, name, "'%s' selects nothing; a range must stop after its start", name);
    return highest < size && chosen->count;
}

static bool describe(gp_builder *builder, const axis_selection *chosen, gp_image *image) {
    gp_calibration *calibration = &image->calibration;
    calibration->frame_s *= abs(chosen[GP_T].step);
    calibration->z_um *= abs(chosen[GP_Z].step);
    bool even_pixels = chosen[GP_Y].step && chosen[GP_X].step;
    calibration->y_um *= even_pixels ? abs(chosen[GP_Y].step) : 0;
    calibration->x_um *= even_pixels ? abs(chosen[GP_X].step) : 0;
    image->rgb = image->rgb && is_everything(&chosen[GP_C], image->shape.c);
    image->opaque_rgba = image->opaque_rgba && is_everything(&chosen[GP_C], image->shape.c);
    for (int axis = 0; axis < GP_AXES; axis++)
        image->shape.size[axis] = chosen[axis].count;
    image->per = gp_per_of(image, image->per);
    if (image->channel_colors) {
        gp_color *colors = GP_NEW(gp_builder_region(builder), gp_color, image->shape.c);
        if (!colors)
            return false;
        for (int c = 0; c < image->shape.c; c++)
            colors[c] = image->channel_colors[index_at(&chosen[GP_C], c)];
        image->channel_colors = colors;
    }
    if (!image->channel_names)
        return true;
    const char **names = GP_NEW(gp_builder_region(builder), const char *, image->shape.c);
    for (int c = 0; names && c < image->shape.c; c++)
        names[c] = image->channel_names[index_at(&chosen[GP_C], c)];
    image->channel_names = names;
    return names;
}

static bool reach_for(gp_builder *builder, const axis_selection *chosen, gp_reach *reach) {
    *reach = (gp_reach){.stride = chosen->step, .shift = chosen->start};
    if (chosen->step > 0)
        return true;
    int32_t *list = GP_NEW(gp_builder_region(builder), int32_t, chosen->count);
    for (int i = 0; list && i < chosen->count; i++)
        list[i] = index_at(chosen, i);
    *reach = (gp_reach){.stride = 1, .list = list};
    return list;
}

/* Adds the axis's list, if it has one, to the `used` entries of `lists`. */
static gp_gather_axis gather_axis(const axis_selection *chosen, int32_t *lists, int32_t *used) {
    if (!chosen->list)
        return (gp_gather_axis){chosen->start, chosen->step};
    memcpy(lists + *used, chosen->list, sizeof *lists * (size_t)chosen->count);
    *used += chosen->count;
    return (gp_gather_axis){*used - chosen->count, 0};
}

static gp_tiling tiling_for(const axis_selection *chosen, gp_shape shape) {
    if (is_everything(&chosen[GP_Y], shape.y) && is_everything(&chosen[GP_X], shape.x))
        return (gp_tiling)GP_POINTWISE;
    gp_box crop = {.start = {{0, shape.y, shape.x}}};
    for (int axis = GP_ALONG_Y; axis <= GP_ALONG_X; axis++) {
        const axis_selection *along = &chosen[GP_Y + axis - GP_ALONG_Y];
        for (int32_t i = 0; i < along->count; i += along->list ? 1 : GP_MAX(along->count - 1, 1)) {
            crop.start.along[axis] = GP_MIN(crop.start.along[axis], index_at(along, i));
            crop.end.along[axis] = GP_MAX(crop.end.along[axis], index_at(along, i) + 1);
        }
    }
    return (gp_tiling){.stitch = gp_stitch_gather, .crop = crop};
}

static const gp_value *select_lower(gp_builder *builder, const void *raw) {
    select_params by_index = *(const select_params *)raw, *p = &by_index;
    if (!look_up_names(builder, p->in, &p->along[GP_C]))
        return NULL;
    const gp_value *in = gp_input(builder, p->in);
    axis_selection chosen[GP_AXES];
    bool everything = true;
    for (int axis = 0; axis < GP_AXES; axis++) {
        if (!resolve(builder, p, axis, in->image.shape, &chosen[axis]))
            return NULL;
        everything = everything && is_everything(&chosen[axis], in->image.shape.size[axis]);
    }
    if (everything)
        return in;

    gp_step_spec step = {.op = &gp_op_gather,
                         .out = in->image,
                         .in = {{.value = in}},
                         .inputs = 1,
                         .local = is_everything(&chosen[GP_Y], in->image.shape.y),
                         .tiling = tiling_for(chosen, in->image.shape)};
    int32_t listed = 0, *lists = GP_NEW(gp_builder_region(builder), int32_t,
                                        1 + p->along[GP_Y].count + p->along[GP_X].count);
    if (!lists || !describe(builder, chosen, &step.out) ||
        !reach_for(builder, &chosen[GP_T], &step.in[0].t) ||
        !reach_for(builder, &chosen[GP_Z], &step.in[0].z) ||
        !reach_for(builder, &chosen[GP_C], &step.in[0].c))
        return gp_out_of_memory(builder);
    gp_gather_args args;
    args.y = gather_axis(&chosen[GP_Y], lists, &listed);
    args.x = gather_axis(&chosen[GP_X], lists, &listed);
    step.args = &args;
    step.args_bytes = sizeof args;
    step.constants = listed ? lists : NULL;
    step.constant_bytes = sizeof *lists * (size_t)listed;
    return gp_emit(builder, &step);
}

const gp_node_type gp_node_select = {
    .name = "select",
    .group = GP_GROUP_STACKS,
    .summary = "Keep some frames, slices, channels, rows or columns.",
    .rules =
        "Each axis takes an index, a list of them, or a range `start:stop[:step]`, counted "
        "from 0 with `stop` excluded; an axis that is left out is kept whole. `c` also takes a "
        "channel's name, or a list with names, matched exactly in each data set; what reads as an "
        "index or a range is one, whatever the channels are called. An index that is "
        "negative or outside the image is an error. Evenly spaced indices multiply the "
        "calibration by their step, and uneven ones drop it. Masks and labels stay such, and "
        "labels keep their numbers. Pages that nothing needs are never read.",
    .example = "{op: select, in: raw, c: 0, y: \"2:10\", x: \"0::2\"}",
    .params = params,
    .params_size = sizeof(select_params),
    .lower = select_lower,
};
