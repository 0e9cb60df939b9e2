#include "nodes/common.h"

#include "kernels/copy/convert.h"
#include "kernels/copy/copy.h"

#include <math.h>
#include <string.h>

const char *const gp_border_names[] = {"nearest", "reflect", "mirror", "constant", NULL};
const char *const gp_per_names[] = {"plane", "volume", NULL};

static double round_by_rule(double pixels, gp_length_rule rule) {
    /* Calibrations are stored as fractions, so a length meant to lie on a tie can miss it. */
    double nudged = pixels * (1 + 1e-6);
    if (rule == GP_LENGTH_REAL)
        return pixels;
    return rule == GP_LENGTH_RADIUS ? floor(nudged + 0.5) : 2 * floor(nudged / 2) + 1;
}

static double no_window(const gp_param *param) {
    return param->rule == GP_LENGTH_SIZE || param->rule == GP_LENGTH_ODD_SIZE ? 1 : 0;
}

/* One axis of an extent. */
typedef struct {
    char letter;
    const gp_length *length;
    double step, *pixels;
    const char *unit, *steps, *cure; /* for messages */
} extent_axis;

static bool physical_pixels(gp_builder *builder, const gp_param *param, const extent_axis *axis) {
    double size = axis->length->value;
    if (!(axis->step > 0)) {
        gp_reject(builder, param->name,
                  "'%s' has a unit, but the image has no calibration along %c; give it in %s, "
                  "or calibrate it with %s on `load` (`gpipe info` shows what the file has)",
                  param->name, axis->letter, axis->steps, axis->cure);
        return false;
    }
    double pixels = *axis->pixels = round_by_rule(size / axis->step, param->rule);
    if (param->rule != GP_LENGTH_REAL && size > 0 && pixels <= no_window(param)) {
        gp_reject(builder, param->name,
                  "'%s' of %g %s is %.3g %s of %g %s along %c, which is no window at all; make it "
                  "larger",
                  param->name, size, axis->unit, size / axis->step, axis->steps, axis->step,
                  axis->unit, axis->letter);
        return false;
    }
    if (param->max > 0 && pixels > param->max) {
        gp_reject(builder, param->name,
                  "'%s' of %g %s is %g %s of %g %s along %c, and the most is %g; make it smaller, "
                  "or bin the image first",
                  param->name, size, axis->unit, pixels, axis->steps, axis->step, axis->unit,
                  axis->letter, param->max);
        return false;
    }
    return true;
}

bool gp_check_frames(gp_builder *builder, const char *param, const char *id,
                     const gp_image *image) {
    if (image->shape.t > 1 || image->shape.z == 1)
        return true;
    gp_reject(builder, param,
              "this works along t, but %s%s%s has one frame of %d slices; if those are a movie's "
              "frames, add `axes: t` where it is loaded",
              id ? "'" : "", id ? id : "the image", id ? "'" : "", image->shape.z);
    return false;
}

static bool has_window(const gp_param *param, const gp_length *length) {
    return length->given && length->value > (length->physical ? 0 : no_window(param));
}

bool gp_extent_pixels(gp_builder *builder, const gp_param *param, const gp_extent *extent,
                      const gp_image *image, double absent, gp_pixels *pixels) {
    const gp_calibration *steps = &image->calibration;
    const extent_axis axes[] = {
        {'x', &extent->x, steps->x_um, &pixels->x, "um", "pixels", "`pixel_size`"},
        {'y', &extent->y, steps->y_um, &pixels->y, "um", "pixels", "`pixel_size`"},
        {'z', &extent->z, steps->z_um, &pixels->z, "um", "pixels", "`z_step`"},
        {'t', &extent->t, steps->frame_s, &pixels->t, "s", "frames", "`frame_interval`"}};
    /* A window along Z alone suggests pages on the wrong axis. With T too, the axes were thought
     * of. */
    bool lacks_z = image->shape.z == 1 && has_window(param, &extent->z);
    if (lacks_z && extent->t.given) {
        gp_warn(builder, param->name, "'%s' reaches along z, but the image has no Z (it is %s)",
                param->name, gp_shape_phrase(image->shape).text);
    } else if (lacks_z) {
        gp_reject(builder, param->name,
                  "'%s' reaches along z, but the image has no Z (it is %s); if its pages are "
                  "slices, name the axes where it is loaded, as in `axes: z`",
                  param->name, gp_shape_phrase(image->shape).text);
        return false;
    }
    if (has_window(param, &extent->t) && !gp_check_frames(builder, param->name, NULL, image))
        return false;
    bool warned = false;
    for (const extent_axis *axis = axes; axis < axes + sizeof axes / sizeof *axes; axis++) {
        const gp_length *length = axis->length;
        *axis->pixels = length->given ? length->value : absent;
        if (length->given && length->physical && !physical_pixels(builder, param, axis))
            return false;
        if (!warned && length->physical && length->value > 0 && *axis->pixels < 1e-3) {
            gp_warn(builder, param->name,
                    "'%s' of %g %s is only %.3g %s of %g %s along %c; check its unit, and the "
                    "image's calibration (`gpipe info` shows it, and `load` can replace it)",
                    param->name, length->value, axis->unit, *axis->pixels, axis->steps, axis->step,
                    axis->unit, axis->letter);
            warned = true;
        }
    }
    return true;
}

gp_image gp_image_like(const gp_image *image, gp_dtype dtype) {
    gp_image like = *image;
    like.dtype = dtype;
    like.kind = GP_KIND_IMAGE;
    like.per = GP_PER_PLANE;
    like.numbering = NULL;
    like.stretched = false;
    return like;
}

gp_image gp_mask_like(const gp_image *image) {
    gp_image like = gp_image_like(image, GP_U8);
    like.kind = GP_KIND_MASK;
    like.rgb = false;
    return like;
}

gp_image gp_labels_like(const gp_image *image, gp_per per) {
    gp_image like = gp_image_like(image, GP_U32);
    like.kind = GP_KIND_LABELS;
    like.per = gp_per_of(image, per);
    like.rgb = false;
    return like;
}

gp_per gp_per_of(const gp_image *image, gp_per per) {
    return per == GP_PER_VOLUME && image->shape.z == 1 ? GP_PER_PLANE : per;
}

/* Takes what `joint` still lacks. A step along an axis comes only from an image that has it. */
static void adopt_description(gp_image *joint, const gp_image *image) {
    gp_calibration *to = &joint->calibration;
    const gp_calibration *from = &image->calibration;
    if (!to->x_um && image->shape.x == joint->shape.x && image->shape.y == joint->shape.y) {
        to->x_um = from->x_um;
        to->y_um = from->y_um;
    }
    if (!to->z_um && image->shape.z == joint->shape.z)
        to->z_um = from->z_um;
    if (!to->frame_s && image->shape.t == joint->shape.t)
        to->frame_s = from->frame_s;
    if (image->shape.c == joint->shape.c) {
        joint->rgb |= image->rgb;
        joint->opaque_rgba |= image->opaque_rgba;
        if (!joint->channel_colors)
            joint->channel_colors = image->channel_colors;
        if (!joint->channel_names)
            joint->channel_names = image->channel_names;
    }
}

bool gp_broadcast(gp_builder *builder, const gp_port *ports, int count, unsigned ignored,
                  gp_image *joint) {
    const gp_port *setter[GP_AXES] = {0};
    *joint = (gp_image){0};
    for (int i = 0; i < count; i++) {
        const gp_value *value = gp_input(builder, ports[i]);
        if (value && !setter[0])
            *joint = (gp_image){
                .dtype = value->image.dtype, .kind = value->image.kind, .per = value->image.per};
        for (int axis = 0; value && axis < GP_AXES; axis++) {
            int32_t size = value->image.shape.size[axis], *so_far = &joint->shape.size[axis];
            if (setter[axis] && (ignored >> axis & 1U || size == 1 || size == *so_far))
                continue;
            if (setter[axis] && *so_far != 1) {
                gp_reject(builder, NULL,
                          "'%s' (%s) and '%s' (%s) do not broadcast: along %c their sizes must be "
                          "equal, or one of them 1",
                          setter[axis]->id,
                          gp_shape_phrase(gp_input(builder, *setter[axis])->image.shape).text,
                          ports[i].id, gp_shape_phrase(value->image.shape).text,
                          GP_AXIS_LETTERS[axis]);
                return false;
            }
            setter[axis] = &ports[i];
            *so_far = size;
        }
    }
    for (int i = 0; i < count; i++)
        if (ports[i].id)
            adopt_description(joint, &gp_input(builder, ports[i])->image);
    return true;
}

const gp_value *gp_input_labels(gp_builder *builder, const char *param, gp_port port) {
    const gp_value *value = gp_input(builder, port);
    if (value->image.kind == GP_KIND_LABELS)
        return value;
    bool mask = value->image.kind == GP_KIND_MASK;
    return gp_reject(
        builder, param,
        "'%s' needs labels, but '%s' is %s. If it was computed from labels, use "
        "`mask`, `expand` or `shrink` on those instead, which keep each object's "
        "number. To number new objects, add %s; load stored labels with `kind: labels`",
        param, port.id, mask ? "a mask" : "an image",
        mask ? "a `label` node after it" : "`threshold` and `label` nodes after it");
}

void gp_warn_if_labels(gp_builder *builder, gp_port port) {
    if (port.id && gp_input(builder, port)->image.kind == GP_KIND_LABELS)
        gp_warn(builder, "in",
                "'%s' is labels, and this node takes their numbers for grey values, so the result "
                "depends on which object has the higher number; to grow or peel objects, use "
                "`expand` or `shrink`",
                port.id);
}

void gp_warn_if_planes_mix(gp_builder *builder, const char *param, gp_port port, unsigned axes) {
    const gp_image *image = &gp_input(builder, port)->image;
    for (int axis = GP_T; axis <= GP_C; axis++)
        axes &= image->shape.size[axis] > 1 ? ~0U : ~(1U << axis);
    axes &= (1U << GP_Y) - 1;
    if (axes && image->kind == GP_KIND_LABELS && image->per == GP_PER_PLANE)
        gp_warn(builder, param,
                "the labels of '%s' are numbered per plane, so this puts different objects under "
                "one number; %sbring the mask's planes together first and label the result",
                port.id, axes == 1U << GP_Z ? "make or load them with `per: volume`, or " : "");
}

const gp_value *gp_lower_expand(gp_builder *builder, const gp_value *value, gp_shape shape) {
    if (!value)
        return NULL;
    gp_step_spec step = {.op = &gp_op_copy,
                         .out = value->image,
                         .in = {{.value = value}},
                         .inputs = 1,
                         .local = true,
                         .tiling = GP_POINTWISE};
    for (int axis = 0; axis < GP_AXES; axis++)
        if (step.out.shape.size[axis] == 1)
            step.out.shape.size[axis] = shape.size[axis];
    if (memcmp(step.out.shape.size, value->image.shape.size, sizeof shape.size) == 0)
        return value;
    if (step.out.shape.c != value->image.shape.c)
        gp_image_forget_channels(&step.out);
    return gp_emit(builder, &step);
}

static const gp_value *emit_convert(gp_builder *builder, const gp_value *value, gp_dtype dtype,
                                    gp_finding finding) {
    gp_convert_args args = {0};
    return gp_emit(builder, &(gp_step_spec){
                                .op = &gp_op_convert,
                                .out = gp_image_like(&value->image, dtype),
                                .in = {{.value = value}},
                                .inputs = 1,
                                .args = &args,
                                .args_bytes = sizeof args,
                                .local = true,
                                .in_place = true,
                                .finding = finding,
                                .tiling = GP_POINTWISE,
                            });
}

const gp_value *gp_lower_convert(gp_builder *builder, const gp_value *value, gp_dtype dtype) {
    if (!value || value->image.dtype == dtype)
        return value;
    gp_dtype from = value->image.dtype;
    if (dtype == GP_F32)
        return emit_convert(builder, value, dtype,
                            from == GP_U32 ? GP_FINDING_ROUNDED : GP_FINDING_NONE);
    bool can_clip = from == GP_F32 || gp_convert_top(from) > gp_convert_top(dtype);
    bool labels = value->image.kind == GP_KIND_LABELS;
    gp_finding finding = labels ? GP_FINDING_OVERFLOW : GP_FINDING_CLIPPED;
    return emit_convert(builder, value, dtype, can_clip ? finding : GP_FINDING_NONE);
}

const gp_value *gp_lower_retype(gp_builder *builder, const gp_value *value, gp_dtype dtype) {
    if (value && value->image.kind == GP_KIND_LABELS && dtype == GP_F32)
        return emit_convert(builder, value, dtype, GP_FINDING_OVERFLOW);
    return gp_lower_convert(builder, value, dtype);
}

const gp_value *gp_lower_float_check(gp_builder *builder, const gp_value *value) {
    if (!value || value->image.dtype != GP_U32)
        return value;
    return emit_convert(builder, value, GP_U32, GP_FINDING_ROUNDED);
}
