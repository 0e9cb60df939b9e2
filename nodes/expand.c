/* `expand` and `shrink`. */
#include "kernels/shapes/nearest.h"
#include "nodes/segment.h"

typedef struct {
    gp_port in;
    gp_extent distance;
} expand_params;

enum { PARAM_DISTANCE = 1 };

static const gp_param params[] = {
    GP_PARAM_IN(expand_params, "The labels."),
    [PARAM_DISTANCE] = {.name = "distance",
                        .kind = GP_PARAM_EXTENT,
                        .offset = offsetof(expand_params, distance),
                        .help = "How far: one length, in x pixels or with a unit."},
    {0},
};

static const char *check_distance(const void *raw, gp_error *error) {
    if (((const expand_params *)raw)->distance.plain)
        return NULL;
    gp_fail(error, GP_INVALID,
            "'distance' is one length, such as 5 or 2um; the calibration scales it for y and z");
    return "distance";
}

/* --- Squared distances as whole numbers, so that ties and the limit are exact. */

enum { ALONG_X, ALONG_Y, ALONG_Z, ALONG_COUNT };

/* Calibrations are stored as fractions, so squares that are meant to be equal differ by this. */
#define CALIBRATION_SLACK 2e-6
/* The most that a step's square may be changed by, as a share of it; `distance` allows the same. */
#define ROUNDING_TOLERANCE 2e-5

typedef struct {
    double step[ALONG_COUNT]; /* in x pixels; 0 for an axis along which nothing is in reach */
    double distance;
    bool calibrated; /* one of those came from the calibration */
} ruler;

/* How much the squared steps change if one x pixel costs `scale` and all costs are whole. */
static double rounding_error(const ruler *r, double scale) {
    double worst = 0;
    for (int axis = ALONG_Y; axis < ALONG_COUNT; axis++) {
        double weight = r->step[axis] * r->step[axis] * scale;
        worst = weight > 0 ? fmax(worst, fabs(rint(weight) - weight) / weight) : worst;
    }
    return worst;
}

/* Small scales come first, since they keep a ratio such as 5 to 3 exact. 0 if none will do. */
static double best_scale(const ruler *r) {
    enum { MOST_TRIED = 1 << 16 };
    double most = floor(0.999 * GP_NEAREST_MAX_COST / fmax(r->distance * r->distance, 1));
    double best = most, least_error = most >= 1 ? rounding_error(r, most) : INFINITY;
    for (int scale = 1; scale <= fmin(most, MOST_TRIED); scale++) {
        double error = rounding_error(r, scale);
        if (error <= CALIBRATION_SLACK / 8)
            return scale;
        best = error < least_error ? scale : best;
        least_error = fmin(error, least_error);
    }
    return least_error <= ROUNDING_TOLERANCE ? best : 0;
}

static ruler ruler_for(const gp_image *image, double distance, bool physical) {
    gp_pixels steps = gp_steps_in_x_pixels(image);
    const int32_t size[] = {image->shape.x, image->shape.y,
                            image->per == GP_PER_VOLUME ? image->shape.z : 1};
    ruler r = {.step = {steps.x, steps.y, steps.z}, .calibrated = physical};
    double diagonal = 0;
    for (int axis = 0; axis < ALONG_COUNT; axis++) {
        if (size[axis] == 1 || r.step[axis] > distance * (1 + CALIBRATION_SLACK))
            r.step[axis] = 0;
        r.calibrated |= r.step[axis] != 0 && r.step[axis] != 1;
        diagonal = hypot(diagonal, size[axis] * r.step[axis]);
    }
    r.distance = fmin(distance, diagonal);
    return r;
}

static gp_nearest_axis axis_for(double step, double scale, uint32_t limit, int32_t size) {
    double weight = rint(step * step * scale);
    if (weight == 0)
        return (gp_nearest_axis){1, 0};
    return (gp_nearest_axis){(uint32_t)weight, (int32_t)fmin(sqrt(limit / weight), size - 1)};
}

/* --- The steps */

/* Gives the finished labels if it is the `last` step, and otherwise keys. */
static const gp_value *emit_step(gp_builder *builder, const gp_op *op, const gp_value *in,
                                 gp_nearest_args args, const gp_image *labels, bool last) {
    gp_tiling tiling = gp_lattice_tiling(labels, labels->per, GP_MAX_RUN_SAMPLES);
    tiling.halo.x = op == &gp_op_nearest_sweep ? 0 : args.x.reach;
    if (op != &gp_op_nearest_x)
        *(args.lattice.depth > 1 ? &tiling.halo.z : &tiling.halo.y) = args.line.reach;
    return gp_emit(builder, &(gp_step_spec){
                                .op = op,
                                .out = last ? *labels : gp_image_like(labels, GP_U64),
                                .in = {{.value = in}},
                                .inputs = 1,
                                .args = &args,
                                .args_bytes = sizeof args,
                                .per_volume = args.lattice.depth > 1,
                                .local = op != &gp_op_nearest_sweep,
                                .halo_y = op == &gp_op_nearest_xy ? args.line.reach : 0,
                                .tiling = tiling,
                            });
}

static const gp_value *move_outlines(gp_builder *builder, const gp_value *in, const ruler *r,
                                     bool shrink) {
    const gp_image *labels = &in->image;
    double scale = best_scale(r);
    if (scale == 0)
        return gp_reject(builder, "distance",
                         "a 'distance' of %.6g x pixels is too long to be exact with this image's "
                         "steps; make it shorter, or `bin` the image before finding its objects",
                         r->distance);
    double slack = r->calibrated ? CALIBRATION_SLACK + rounding_error(r, scale) : 1e-15;
    uint32_t limit = (uint32_t)(r->distance * r->distance * scale * (1 + slack));
    gp_nearest_axis z = axis_for(r->step[ALONG_Z], scale, limit, labels->shape.z);
    gp_nearest_args args = {{1},
                            shrink,
                            limit,
                            axis_for(r->step[ALONG_X], scale, limit, labels->shape.x),
                            axis_for(r->step[ALONG_Y], scale, limit, labels->shape.y)};
    bool near = GP_MAX(args.x.reach, args.line.reach) <= GP_NEAREST_SEARCH;
    if (!near)
        in = emit_step(builder, &gp_op_nearest_x, in, args, labels, false);
    in = emit_step(builder, near ? &gp_op_nearest_xy : &gp_op_nearest_sweep, in, args, labels,
                   !z.reach);
    if (!z.reach)
        return in;
    args.lattice.depth = labels->shape.z;
    args.line = z;
    return emit_step(builder, &gp_op_nearest_sweep, in, args, labels, true);
}

static const gp_value *lower(gp_builder *builder, const expand_params *p, bool shrink) {
    const gp_value *in = gp_input_labels(builder, "in", p->in);
    gp_pixels distance;
    if (!in || !gp_extent_pixels(builder, &params[PARAM_DISTANCE], &(gp_extent){.x = p->distance.x},
                                 &in->image, 0, &distance))
        return NULL;
    gp_warn_if_no_z_step(builder, &in->image, in->image.per);
    ruler r = ruler_for(&in->image, distance.x, p->distance.x.physical);
    return move_outlines(builder, in, &r, shrink);
}

static const gp_value *expand_lower(gp_builder *builder, const void *raw) {
    return lower(builder, raw, false);
}

static const gp_value *shrink_lower(gp_builder *builder, const void *raw) {
    return lower(builder, raw, true);
}

#define SHARED_RULES                                                                               \
    " Labels keep their numbers. Distances are Euclidean and in x pixels, as in `distance`, per "  \
    "plane or volume as the labels are, and may be up to 30,000. Unequal steps are rounded by at " \
    "most 1 in 100,000; a distance of over 200 of the shortest is refused if that is not enough."

static double outline_cost(const void *raw) {
    const expand_params *p = raw;
    return 1 + gp_likely_pixels(p->distance.x) / 20;
}

const gp_node_type gp_node_expand = {
    .name = "expand",
    .group = GP_GROUP_OBJECTS,
    .summary = "Grow objects into the background, without overlap.",
    .rules = "Background within `distance` of an object takes the label of the nearest, and the "
             "lowest label if several are equally near." SHARED_RULES,
    .equivalent = "skimage.segmentation.expand_labels",
    .example = "{op: expand, in: objects, distance: 3}",
    .params = params,
    .params_size = sizeof(expand_params),
    .check = check_distance,
    .lower = expand_lower,
    .cost = outline_cost,
};

const gp_node_type gp_node_shrink = {
    .name = "shrink",
    .group = GP_GROUP_OBJECTS,
    .summary = "Peel the rim off each object, also where objects touch.",
    .rules = "A pixel keeps its label if every pixel within `distance` has the same, and otherwise "
             "becomes background. The edge of the image peels nothing. An object may vanish or "
             "fall into pieces." SHARED_RULES,
    .example = "{op: shrink, in: objects, distance: 2}",
    .params = params,
    .params_size = sizeof(expand_params),
    .check = check_distance,
    .lower = shrink_lower,
    .cost = outline_cost,
};
