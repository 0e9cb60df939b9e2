#include "nodes/morphology.h"

#include "kernels/morphology/morph_factors.h"

#include <math.h>

typedef enum { TOPHAT_WHITE, TOPHAT_BLACK } tophat_mode;

typedef struct {
    gp_port in;
    gp_extent size, radius;
    tophat_mode mode;
} morphology_params;

enum { PARAM_SIZE = 1, PARAM_RADIUS = 2, MAX_SIZE = 10001 };

#define WINDOW_PARAMS                                                                              \
    GP_PARAM_IN(morphology_params, "The image, mask or labels."),                                  \
        [PARAM_SIZE] = {.name = "size",                                                            \
                        .kind = GP_PARAM_EXTENT,                                                   \
                        .offset = offsetof(morphology_params, size),                               \
                        .optional = true,                                                          \
                        .min = 1,                                                                  \
                        .max = MAX_SIZE,                                                           \
                        .rule = GP_LENGTH_SIZE,                                                    \
                        .along_t = true,                                                           \
                        .help = "The sides of a box, odd or even. Give this or `radius`."},        \
        [PARAM_RADIUS] = {.name = "radius",                                                        \
                          .kind = GP_PARAM_EXTENT,                                                 \
                          .offset = offsetof(morphology_params, radius),                           \
                          .optional = true,                                                        \
                          .max = GP_MORPH_MAX_RADIUS,                                              \
                          .rule = GP_LENGTH_RADIUS,                                                \
                          .help = "The radii of a disk or ellipsoid: the offsets d with "          \
                                  "Σ(d/r)² ≤ 1. A box is faster."}

static const gp_param params[] = {WINDOW_PARAMS, {0}};

static const char *const modes[] = {"white", "black", NULL};

static const gp_param tophat_params[] = {
    WINDOW_PARAMS,
    {.name = "mode",
     .kind = GP_PARAM_CHOICE,
     .offset = offsetof(morphology_params, mode),
     .choices = modes,
     .fallback = "white",
     .help = "`white` keeps bright details, and `black` dark ones."},
    {0},
};

static const char *check_window(const void *raw, gp_error *error) {
    const morphology_params *p = raw;
    if (p->size.given != p->radius.given)
        return NULL;
    if (p->size.given) {
        gp_fail(error, GP_INVALID, "give 'size' for a box or 'radius' for a disk, not both");
        return "radius";
    }
    gp_fail(error, GP_INVALID, "needs a window: 'size' for a box, or 'radius' for a disk");
    return "op";
}

/* --- One erosion or dilation, as a series of steps. */

/* A step is held back until the next is known, since the last may also subtract. */
typedef struct {
    gp_builder *builder;
    const gp_value *value;
    bool erode;
    const gp_op *op; /* of the step held back, if any */
    gp_morph_args args;
    const void *constants;
    size_t constant_bytes;
} series;

/* Emits the step held back. With an `image`, the step gives its difference from that. */
static const gp_value *release(series *s, const gp_value *image) {
    if (!s->op || !s->value)
        return s->value;
    s->args.erode = s->erode;
    s->args.subtract = image != NULL;
    gp_reach slices = {.before = s->args.z.before, .after = s->args.z.after};
    int32_t rows = GP_MAX(s->args.y.before, s->args.y.after);
    gp_operand in = {s->value};
    *(s->args.frames ? &in.t : &in.z) = slices;
    return gp_emit(s->builder,
                   &(gp_step_spec){
                       .op = s->op,
                       .out = s->value->image,
                       .in = {in, {.value = image}},
                       .inputs = image ? 2 : 1,
                       .args = &s->args,
                       .args_bytes = sizeof s->args,
                       .constants = s->constants,
                       .constant_bytes = s->constant_bytes,
                       .local = true,
                       .halo_y = rows,
                       .tiling = GP_WITHIN(rows, GP_MAX(s->args.x.before, s->args.x.after)),
                   });
}

static void add_step(series *s, const gp_op *op, gp_morph_args args) {
    s->value = release(s, NULL);
    s->op = op;
    s->args = args;
}

/* An even box erodes over -(k/2)..(k-1)/2 and dilates over the mirror image of that. */
static gp_morph_span box_span(double size, bool erode, int image_size) {
    int longer = GP_MIN((int)size / 2, image_size - 1);
    int shorter = GP_MIN(((int)size - 1) / 2, image_size - 1);
    return erode ? (gp_morph_span){longer, shorter} : (gp_morph_span){shorter, longer};
}

/* The part of a span that gp_op_morph_box does. The rest is aligned for gp_op_morph_taps. */
static gp_morph_span dense_part(gp_morph_span span) {
    enum { LEAST = 48 }; /* so that a window of 1,001 takes one step of taps */
    if (gp_morph_length(span) <= GP_MORPH_MAX_BOX)
        return span;
    return (gp_morph_span){LEAST + (span.before - LEAST) % GP_MORPH_TAP_ALIGNMENT,
                           LEAST + (span.after - LEAST) % GP_MORPH_TAP_ALIGNMENT};
}

/* Lengthens a box along one axis, by a constant factor with each step. */
static void add_taps(series *s, gp_axis axis, gp_morph_span done, gp_morph_span wanted) {
    enum { TAPS_EACH_SIDE = 5 };
    int32_t frames = axis == GP_T ? s->value->image.shape.t : 0;
    while (gp_morph_length(done) < gp_morph_length(wanted)) {
        gp_morph_args args = {.stride = gp_morph_length(done), .frames = frames};
        if (axis == GP_X)
            args.stride -= args.stride % GP_MORPH_TAP_ALIGNMENT;
        gp_morph_span more = {GP_MIN(wanted.before - done.before, TAPS_EACH_SIDE * args.stride),
                              GP_MIN(wanted.after - done.after, TAPS_EACH_SIDE * args.stride)};
        *(axis <= GP_Z ? &args.z : axis == GP_Y ? &args.y : &args.x) = more;
        add_step(s, &gp_op_morph_taps, args);
        done.before += more.before;
        done.after += more.after;
    }
}

/* T and Z come first, so that the other steps never run on the planes of a slab's halo. */
static void add_box(series *s, gp_pixels size) {
    gp_shape shape = s->value->image.shape;
    gp_morph_span y = box_span(size.y, s->erode, shape.y), x = box_span(size.x, s->erode, shape.x);
    gp_morph_args dense = {.y = dense_part(y), .x = dense_part(x)};
    add_taps(s, GP_T, dense.z, box_span(fmax(size.t, 1), s->erode, shape.t));
    add_taps(s, GP_Z, dense.z, box_span(size.z, s->erode, shape.z));
    if (gp_morph_length(y) > 1 || gp_morph_length(x) > 1)
        add_step(s, &gp_op_morph_box, dense);
    add_taps(s, GP_Y, dense.y, y);
    add_taps(s, GP_X, dense.x, x);
}

/* Σ(d/r)² ≤ 1, exactly: with radii up to 1,000 the sum stays below 2⁶³. */
static bool in_ellipsoid(gp_pixels radius, int64_t dz, int64_t dy, int64_t dx) {
    int64_t z = GP_MAX((int64_t)radius.z, 1), y = GP_MAX((int64_t)radius.y, 1);
    int64_t x = GP_MAX((int64_t)radius.x, 1);
    int64_t a = dz * y * x, b = z * dy * x, c = z * y * dx, whole = z * y * x;
    return a * a + b * b + c * c <= whole * whole;
}

static void add_ellipsoid(series *s, gp_pixels radius) {
    gp_shape shape = s->value->image.shape;
    gp_pixels size = {2 * radius.z + 1, 2 * radius.y + 1, 2 * radius.x + 1};
    if ((radius.z > 0) + (radius.y > 0) + (radius.x > 0) <= 1) {
        add_box(s, size);
        return;
    }
    gp_morph_args args = {.z = box_span(size.z, s->erode, shape.z),
                          .y = box_span(size.y, s->erode, shape.y),
                          .x = box_span(size.x, s->erode, shape.x)};
    int count = (args.z.after + 1) * (args.x.after + 1);
    int32_t *heights = GP_NEW(gp_builder_region(s->builder), int32_t,
                              count + sizeof(gp_morph_factors) / sizeof *heights);
    if (!heights) {
        s->value = gp_out_of_memory(s->builder);
        return;
    }
    for (int dz = 0, at = 0; dz <= args.z.after; dz++) {
        for (int dx = 0, dy = args.y.after; dx <= args.x.after; dx++) {
            while (dy >= 0 && !in_ellipsoid(radius, dz, dy, dx))
                dy--;
            heights[at++] = dy;
        }
    }
    bool is_whole_disk = !args.z.after && args.y.after == radius.y && args.x.after == radius.x;
    size_t factor_bytes =
        is_whole_disk ? gp_morph_factor(heights, args.x.after, (void *)(heights + count)) : 0;
    args.factored = factor_bytes > 0;
    add_step(s, &gp_op_morph_round, args);
    s->constants = heights;
    s->constant_bytes = (size_t)count * sizeof *heights + factor_bytes;
}

typedef struct {
    bool round;
    gp_pixels extent; /* radii if round, and otherwise sizes */
} morph_window;

/* Erodes or dilates `in`; with an `image`, gives the difference between the result and that. */
static const gp_value *apply(gp_builder *builder, const gp_value *in, morph_window w, bool erode,
                             const gp_value *image) {
    if (!in)
        return NULL;
    series s = {.builder = builder, .value = in, .erode = erode};
    (w.round ? add_ellipsoid : add_box)(&s, w.extent);
    if (image && !s.op)
        add_step(&s, &gp_op_morph_box, (gp_morph_args){0});
    return release(&s, image);
}

const gp_value *gp_lower_dilate_box(gp_builder *builder, const gp_value *in, gp_pixels size) {
    return apply(builder, in, (morph_window){.extent = size}, false, NULL);
}

/* --- The nodes. */

typedef enum { ONCE, THERE_AND_BACK, DIFFERENCE } recipe;

static const gp_value *lower(gp_builder *builder, const morphology_params *p, bool erode_first,
                             recipe how) {
    const gp_value *in = gp_input(builder, p->in);
    gp_warn_if_labels(builder, p->in);
    morph_window w = {.round = p->radius.given};
    if (!gp_extent_pixels(builder, &params[w.round ? PARAM_RADIUS : PARAM_SIZE],
                          w.round ? &p->radius : &p->size, &in->image, w.round ? 0 : 1, &w.extent))
        return NULL;
    const gp_value *first = apply(builder, in, w, erode_first, NULL);
    if (how == ONCE)
        return first;
    return apply(builder, first, w, !erode_first, how == DIFFERENCE ? in : NULL);
}

static const gp_value *dilate_lower(gp_builder *builder, const void *raw) {
    return lower(builder, raw, false, ONCE);
}

static const gp_value *erode_lower(gp_builder *builder, const void *raw) {
    return lower(builder, raw, true, ONCE);
}

static const gp_value *open_lower(gp_builder *builder, const void *raw) {
    return lower(builder, raw, true, THERE_AND_BACK);
}

static const gp_value *close_lower(gp_builder *builder, const void *raw) {
    return lower(builder, raw, false, THERE_AND_BACK);
}

static const gp_value *tophat_lower(gp_builder *builder, const void *raw) {
    const morphology_params *p = raw;
    return lower(builder, p, p->mode == TOPHAT_WHITE, DIFFERENCE);
}

#define SHARED_RULES                                                                               \
    " NaN and whatever lies outside the image are ignored; a window of nothing but NaN gives "     \
    "NaN. The type is kept, a mask stays a mask, and labels stay labels."

static double once_cost(const void *raw) {
    const morphology_params *p = raw;
    double slices = 1 + gp_likely_pixels(p->radius.z);
    return 1 + slices * gp_likely_pixels(p->radius.x) / 12;
}

const gp_node_type gp_node_dilate = {
    .name = "dilate",
    .group = GP_GROUP_FILTERS,
    .summary = "Maximum over a box or disk, which grows bright regions.",
    .rules = "A box of even size k covers the offsets `-((k-1)/2)..k/2`, the mirror image of "
             "what `erode` covers. Where labels meet, the higher wins." SHARED_RULES,
    .equivalent = "scipy.ndimage.grey_dilation",
    .example = "{op: dilate, in: mask, size: 3}",
    .params = params,
    .params_size = sizeof(morphology_params),
    .check = check_window,
    .lower = dilate_lower,
    .cost = once_cost,
};

const gp_node_type gp_node_erode = {
    .name = "erode",
    .group = GP_GROUP_FILTERS,
    .summary = "Minimum over a box or disk, which shrinks bright regions.",
    .rules = "A box of even size k covers the offsets `-(k/2)..(k-1)/2`." SHARED_RULES,
    .equivalent = "scipy.ndimage.grey_erosion",
    .example = "{op: erode, in: mask, radius: 2}",
    .params = params,
    .params_size = sizeof(morphology_params),
    .check = check_window,
    .lower = erode_lower,
    .cost = once_cost,
};

static double twice_cost(const void *raw) {
    return 2 * once_cost(raw);
}

const gp_node_type gp_node_open = {
    .name = "open",
    .group = GP_GROUP_FILTERS,
    .summary = "Remove bright details that the window does not fit into.",
    .rules = "`erode`, then `dilate`. Nothing shifts, even if the box is even." SHARED_RULES,
    .equivalent = "scipy.ndimage.grey_opening",
    .example = "{op: open, in: mask, radius: 2}",
    .params = params,
    .params_size = sizeof(morphology_params),
    .check = check_window,
    .lower = open_lower,
    .cost = twice_cost,
};

const gp_node_type gp_node_close = {
    .name = "close",
    .group = GP_GROUP_FILTERS,
    .summary = "Fill dark details that the window does not fit into.",
    .rules = "`dilate`, then `erode`. Nothing shifts, even if the box is even." SHARED_RULES,
    .equivalent = "scipy.ndimage.grey_closing",
    .example = "{op: close, in: mask, size: 5}",
    .params = params,
    .params_size = sizeof(morphology_params),
    .check = check_window,
    .lower = close_lower,
    .cost = twice_cost,
};

const gp_node_type gp_node_tophat = {
    .name = "tophat",
    .group = GP_GROUP_FILTERS,
    .summary = "Remove the background, keeping details that the window does not fit into.",
    .rules = "`white` is the input minus its opening, and `black` the closing minus the input. "
             "Neither is ever negative. Choose a window somewhat larger than the objects to "
             "keep." SHARED_RULES,
    .equivalent = "scipy.ndimage.white_tophat",
    .example = "{op: tophat, in: raw, radius: 15}",
    .params = tophat_params,
    .params_size = sizeof(morphology_params),
    .check = check_window,
    .lower = tophat_lower,
    .cost = twice_cost,
};
