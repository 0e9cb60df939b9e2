#include "kernels/measure/levels/threshold.h"
#include "nodes/levels.h"

typedef struct {
    gp_port in, mask;
    double value, factor, min, max;
    int method, per;
    bool invert;
} threshold_params;

static const char *const methods[] = {"otsu", "triangle", "li", "mean", NULL};

static const gp_param params[] = {
    GP_PARAM_IN(threshold_params, "The image."),
    {.name = "value",
     .kind = GP_PARAM_NUMBER,
     .offset = offsetof(threshold_params, value),
     .optional = true,
     .help = "A fixed threshold, in the image's own units."},
    {.name = "method",
     .kind = GP_PARAM_CHOICE,
     .offset = offsetof(threshold_params, method),
     .choices = methods,
     .optional = true,
     .help = "How to find the threshold from the samples, in place of a `value`."},
    {.name = "per",
     .kind = GP_PARAM_CHOICE,
     .offset = offsetof(threshold_params, per),
     .choices = gp_scope_names,
     .optional = true,
     .help = "What shares an automatic threshold: a plane, a Z stack, or all T and Z of a channel. "
             "Required if Z is over 1; otherwise `plane`."},
    {.name = "invert",
     .kind = GP_PARAM_BOOL,
     .offset = offsetof(threshold_params, invert),
     .fallback = "false",
     .help = "Select the samples at or below the threshold."},
    {.name = "factor",
     .kind = GP_PARAM_NUMBER,
     .offset = offsetof(threshold_params, factor),
     .optional = true,
     .help = "Multiplies the threshold that the `method` finds. It is above 0, and 1 by default."},
    {.name = "min",
     .kind = GP_PARAM_NUMBER,
     .offset = offsetof(threshold_params, min),
     .optional = true,
     .help = "The lowest that an automatic threshold may be, so that an empty field stays empty."},
    {.name = "max",
     .kind = GP_PARAM_NUMBER,
     .offset = offsetof(threshold_params, max),
     .optional = true,
     .help = "The highest that an automatic threshold may be."},
    {.name = "mask",
     .kind = GP_PARAM_INPUT,
     .offset = offsetof(threshold_params, mask),
     .optional = true,
     .help = "Look only at the samples where this is not zero."},
    {0},
};

static const char *check_adjustment(const threshold_params *p, gp_error *error) {
    const char *given = !isnan(p->min)                        ? "min"
                        : !isnan(p->max)                      ? "max"
                        : !isnan(p->factor) && p->factor != 1 ? "factor"
                                                              : NULL;
    if (given && !isnan(p->value)) {
        gp_fail(error, GP_INVALID,
                "'%s' adjusts the threshold that a 'method' finds; leave it out, and change "
                "'value' itself",
                given);
        return given;
    }
    if (p->factor <= 0) {
        gp_fail(error, GP_INVALID, "'factor' must be above 0, not %g", p->factor);
        return "factor";
    }
    if (p->min > p->max) {
        gp_fail(error, GP_INVALID, "'min' is above 'max', so no threshold lies between them");
        return "min";
    }
    return NULL;
}

static const char *threshold_check(const void *raw, gp_error *error) {
    const threshold_params *p = raw;
    bool fixed = !isnan(p->value), automatic = p->method >= 0;
    if (fixed != automatic)
        return check_adjustment(p, error);
    gp_fail(error, GP_INVALID, "give either 'value' or 'method'%s",
            fixed ? ", not both" : ", as in `method: otsu`");
    return fixed ? "method" : "op";
}

static const gp_value *threshold_lower(gp_builder *builder, const void *raw) {
    const threshold_params *p = raw;
    const gp_value *in, *mask;
    if (!gp_input_with_mask(builder, p->in, p->mask, &in, &mask))
        return NULL;
    gp_threshold_args args = {.level = p->value, .invert = p->invert};
    gp_step_spec step = {
        .op = &gp_op_threshold,
        .out = gp_mask_like(&in->image),
        .in = {{.value = in}},
        .inputs = 1,
        .args = &args,
        .args_bytes = sizeof args,
        .local = true,
        .in_place = in->image.dtype == GP_U8,
        .tiling = {.is_local = true, .whole_inputs = 1U << 1},
    };
    if (!isnan(p->value))
        return gp_lower_zero_outside(builder, gp_emit(builder, &step), mask);
    if (p->per < 0 && in->image.shape.z > 1)
        return gp_reject(builder, "method",
                         "'%s' has %d slices, so 'per' must say what shares a threshold: `volume` "
                         "or `stack`, or `plane` if no slice is empty (an empty one would "
                         "threshold its own noise)",
                         gp_input(builder, p->in)->image.shape.z > 1 ? p->in.id : p->mask.id,
                         in->image.shape.z);
    if (in->image.dtype == GP_U32 && !(in = gp_lower_convert(builder, in, GP_F32)))
        return NULL;
    step.in[0].value = in;
    gp_level_adjustment adjustment = {.factor = isnan(p->factor) ? 1 : p->factor,
                                      .least = isnan(p->min) ? -INFINITY : p->min,
                                      .most = isnan(p->max) ? INFINITY : p->max};
    gp_per per = p->per < 0 ? GP_PER_PLANE : (gp_per)p->per;
    step.in[step.inputs++].value =
        gp_lower_level(builder, in, mask, per, (gp_level_method)p->method, adjustment);
    return gp_lower_zero_outside(builder, gp_emit(builder, &step), mask);
}

const gp_node_type gp_node_threshold = {
    .name = "threshold",
    .group = GP_GROUP_OBJECTS,
    .summary = "Make a mask of the samples above a fixed or automatic threshold.",
    .rules =
        "The mask is `sample > t`, or `sample <= t` if inverted; a NaN is in neither. A "
        "`method` finds t as scikit-image does, leaving out NaN and infinities, and `--report` "
        "lists it. Integers have a bin for each value, except that `triangle` groups them into "
        "at most 256 bins of whole width. Floats have 256 bins (4,096 for `li`), and `mean` "
        "needs none. A constant image has t at its value. Channels are never pooled. With a "
        "`mask`, a `method` sees only the samples in it. What it finds is multiplied by `factor` "
        "and "
        "then held between `min` and `max`, and that is the t in the report. Nothing outside "
        "`mask` is "
        "selected, with `value` or `invert` either.",
    .equivalent =
        "skimage.filters.threshold_otsu, threshold_triangle, threshold_li, threshold_mean",
    .example = "{op: threshold, in: raw, method: otsu, per: volume}",
    .params = params,
    .params_size = sizeof(threshold_params),
    .check = threshold_check,
    .lower = threshold_lower,
};
