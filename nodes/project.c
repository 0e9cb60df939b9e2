#include "kernels/stacks/fold.h"
#include "nodes/project_picks.h"

typedef enum {
    METHOD_MAX,
    METHOD_MIN,
    METHOD_MEAN,
    METHOD_SUM,
    METHOD_STD,
    METHOD_BEST,
    METHOD_MEDIAN,
    METHOD_PERCENTILE
} project_method;

typedef struct {
    gp_port in, score;
    unsigned over;
    gp_percentile_choice method;
} project_params;

static const char *const methods[] = {"max", "min", "mean", "sum", "std", "best", "median", NULL};

static const gp_param params[] = {
    GP_PARAM_IN(project_params, "The image."),
    {.name = "over",
     .kind = GP_PARAM_AXES,
     .offset = offsetof(project_params, over),
     .help = "The axes that become size 1: `z`, `t`, `c`, `xy`, `x`, `y` or a list of them."},
    {.name = "method",
     .kind = GP_PARAM_CHOICE,
     .offset = offsetof(project_params, method),
     .choices = methods,
     .percentiles = true,
     .fallback = "max",
     .help = "What is taken of the samples along those axes."},
    {.name = "score",
     .kind = GP_PARAM_INPUT,
     .offset = offsetof(project_params, score),
     .optional = true,
     .help = "For `best`: an image, which is broadcast."},
    {0},
};

static const char *project_check(const void *raw, gp_error *error) {
    const project_params *p = raw;
    bool is_best = p->method.choice == METHOD_BEST;
    if (is_best != (p->score.id != NULL)) {
        gp_fail(error, GP_INVALID,
                is_best
                    ? "`best` needs a 'score', an image that is highest where the samples are best"
                    : "'score' is only for `method: best`; add that, or remove it");
        return is_best ? "method" : "score";
    }
    if (p->method.choice < METHOD_BEST || p->over == 1U << GP_T || p->over == 1U << GP_Z)
        return NULL;
    gp_fail(error, GP_INVALID, "%s over either t or z%s",
            is_best ? "`best` goes" : "medians and percentiles go",
            is_best ? "" : "; for those of a plane or a volume, use `stats`");
    return "over";
}

/* Rows are folded in bands, again and again, so that one plane is work for many threads. The size
 * decides the order of a sum, and with it the last bit of a result. */
enum { BAND_ROWS = 64 };

enum { MOST_STATE_WORDS = 32 }; /* for each pixel, whatever the method */

static gp_fold_kind kind_for(project_method method, gp_dtype dtype) {
    if (method == METHOD_MAX || method == METHOD_MIN)
        return method == METHOD_MAX ? GP_FOLD_MAX : GP_FOLD_MIN;
    if (method == METHOD_STD)
        return GP_FOLD_SPREAD;
    return dtype == GP_F32 ? GP_FOLD_REAL : GP_FOLD_WHOLE;
}

/* What has been folded so far; `image` describes it as if each state were one sample. */
typedef struct {
    gp_builder *builder;
    gp_fold_kind kind;
    const gp_value *value;
    gp_image image;
} projection;

static void refit(void *args, gp_zyx size) {
    ((gp_fold_args *)args)->width = size.x;
}

static void fold_to(projection *so_far, gp_shape shape, gp_step_spec step, int band) {
    gp_fold_args args = {.kind = so_far->kind, .width = so_far->image.shape.x, .band = band};
    gp_image *image = &so_far->image;
    if (shape.c != image->shape.c) {
        image->rgb = false;
        gp_image_forget_channels(image);
    }
    image->shape = shape;
    image->per = gp_per_of(image, image->per);
    step.out = *image;
    if (!gp_fold_is_extreme(args.kind)) {
        step.out = gp_image_like(image, GP_U64);
        step.out.shape.x = (int32_t)(gp_fold_fields(args.kind) * gp_fold_stride(shape.x));
        step.tiling.packing =
            (gp_packing){shape.x, gp_fold_fields(args.kind), GP_FOLD_PACK, GP_FOLD_PACK};
    }
    step.tiling.is_local = !step.tiling.block.y;
    step.tiling.refit = refit;
    step.in[0].value = so_far->value;
    step.inputs = 1;
    step.args = &args;
    step.args_bytes = sizeof args;
    so_far->value = gp_emit(so_far->builder, &step);
}

/* Within planes first, which leaves the least to keep resident. */
static void fold_axes(projection *so_far, unsigned over) {
    gp_shape shape = so_far->image.shape;
    while (over & 1U << GP_Y && shape.y > 1) {
        shape.y = GP_CEIL_DIV(shape.y, BAND_ROWS);
        fold_to(so_far, shape,
                (gp_step_spec){.op = &gp_op_fold_rows, .tiling.block = {{1, BAND_ROWS, 1}}},
                BAND_ROWS);
    }
    if (over & 1U << GP_X && shape.x > 1) {
        gp_step_spec step = {
            .op = &gp_op_fold_columns, .local = true, .tiling.block = {{1, 1, shape.x}}};
        shape.x = 1;
        fold_to(so_far, shape, step, 0);
    }
    unsigned reduce = 0;
    for (int axis = GP_T; axis <= GP_C; axis++) {
        if (over & 1U << axis && shape.size[axis] > 1) {
            reduce |= 1U << axis;
            shape.size[axis] = 1;
        }
    }
    if (reduce)
        fold_to(so_far, shape,
                (gp_step_spec){.op = &gp_op_fold_planes, .local = true, .reduce = reduce}, 0);
}

static const gp_value *project_lower(gp_builder *builder, const void *raw) {
    const project_params *p = raw;
    const gp_value *in = gp_input(builder, p->in);
    projection so_far = {builder, kind_for((project_method)p->method.choice, in->image.dtype), in,
                         in->image};
    if (in->image.shape.x > INT32_MAX / MOST_STATE_WORDS)
        return gp_reject(builder, "in", "'%s' is too wide to project; select a part of it first",
                         p->in.id);
    double count = 1;
    for (int a = 0; a < GP_AXES; a++)
        count *= p->over & 1U << a ? in->image.shape.size[a] : 1;
    gp_shape shape = in->image.shape;
    if (count == 1 && p->over & (1U << GP_T | 1U << GP_Z) && (shape.t > 1 || shape.z > 1))
        gp_warn(builder, "over",
                "there is nothing to project: '%s' is %s; project over %c, or name the axes where "
                "it is loaded, as in `axes: %c`",
                p->in.id, gp_shape_phrase(shape).text, shape.t > 1 ? 't' : 'z',
                shape.t > 1 ? 'z' : 't');
    gp_warn_if_planes_mix(builder, "over", p->in, p->over);
    gp_axis axis = p->over == 1U << GP_T ? GP_T : GP_Z;
    if (p->method.choice == METHOD_BEST)
        return gp_lower_best_along(builder, p->in, p->score, axis);
    if (p->method.choice > METHOD_BEST)
        return gp_lower_percentile_along(builder, in, axis, p->method.percent);
    if (!gp_fold_is_extreme(so_far.kind))
        so_far.value = gp_lower_float_check(builder, in);
    fold_axes(&so_far, p->over);
    if (gp_fold_is_extreme(so_far.kind))
        return so_far.value;
    if (count == 1)
        fold_to(&so_far, shape, (gp_step_spec){.op = &gp_op_fold_rows, .local = true}, 1);
    gp_fold_args args = {.kind = so_far.kind,
                         .width = so_far.image.shape.x,
                         .mean = p->method.choice == METHOD_MEAN,
                         .count = count};
    gp_image out = gp_image_like(&so_far.image, GP_F32);
    out.stretched = in->image.stretched && args.mean;
    return gp_emit(builder, &(gp_step_spec){
                                .op = &gp_op_fold_finish,
                                .out = out,
                                .in = {{.value = so_far.value}},
                                .inputs = 1,
                                .args = &args,
                                .args_bytes = sizeof args,
                                .local = true,
                                .tiling = {.is_local = true, .refit = refit},
                            });
}

const gp_node_type gp_node_project = {
    .name = "project",
    .group = GP_GROUP_STACKS,
    .summary = "Maximum, mean, median, best sample and more, along axes.",
    .rules = "The axes in `over` become size 1, so the result broadcasts against its input. `max` "
             "and `min` keep the type, and masks and labels stay such. The others accumulate in 64 "
             "bits, exactly for sums of integers, and give `float32`; `std` divides by n. NaN is "
             "skipped, and nothing but NaN gives NaN. The calibration is kept. "
             "`median`, percentiles and `best` go over `t` or `z`. The first two are exact, "
             "interpolated as in NumPy, and give `float32`; "
             "[long stacks](time.md#projections) are read several times. `best` takes the sample "
             "where `score` is highest, the first on a tie or where "
             "every score is NaN, and keeps the type.",
    .equivalent = "numpy.nanmax, nanmin, nanmean, nansum, nanstd, nanpercentile",
    .example = "{op: project, in: raw, over: z, method: max}",
    .params = params,
    .params_size = sizeof(project_params),
    .check = project_check,
    .lower = project_lower,
};
