#include "kernels/edges/canny.h"
#include "nodes/blur.h"
#include "nodes/linear.h"
#include "nodes/tiled/stitches.h"

typedef enum { NORM_L2, NORM_L1 } canny_norm;

typedef struct {
    gp_port in, slopes[2];
    double low, high;
    canny_norm norm;
    gp_extent sigma;
} canny_params;

static const char *const norms[] = {"l2", "l1", NULL};

enum { PARAM_SIGMA = 4 };

static const gp_param params[] = {
    {.name = "in",
     .kind = GP_PARAM_INPUT,
     .offset = offsetof(canny_params, in),
     .optional = true,
     .help = "The image."},
    {.name = "low",
     .kind = GP_PARAM_NUMBER,
     .offset = offsetof(canny_params, low),
     .help = "An edge goes on while its gradient is over this."},
    {.name = "high",
     .kind = GP_PARAM_NUMBER,
     .offset = offsetof(canny_params, high),
     .help = "An edge is kept if its gradient is over this somewhere."},
    {.name = "norm",
     .kind = GP_PARAM_CHOICE,
     .offset = offsetof(canny_params, norm),
     .choices = norms,
     .fallback = "l2",
     .help = "The gradient's size: its length, or `abs(dx) + abs(dy)`."},
    [PARAM_SIGMA] = {.name = "sigma",
                     .kind = GP_PARAM_EXTENT,
                     .offset = offsetof(canny_params, sigma),
                     .fallback = "0",
                     .max = GP_MAX_SIGMA,
                     .help = "Blur the image by this much first."},
    {.name = "dx",
     .kind = GP_PARAM_INPUT,
     .offset = offsetof(canny_params, slopes[0]),
     .optional = true,
     .help = "With `dy`, in place of `in`: the slope along x."},
    {.name = "dy",
     .kind = GP_PARAM_INPUT,
     .offset = offsetof(canny_params, slopes[1]),
     .optional = true,
     .help = "The slope along y."},
    {0},
};

static const char *fault(gp_error *error, const char *param, const char *message) {
    gp_fail(error, GP_INVALID, "%s", message);
    return param;
}

static const char *canny_check(const void *raw, gp_error *error) {
    const canny_params *p = raw;
    bool dx = p->slopes[0].id, dy = p->slopes[1].id;
    if (p->in.id && (dx || dy))
        return fault(error, dx ? "dx" : "dy", "give either 'in', or 'dx' and 'dy', not both");
    if (!p->in.id && !(dx && dy))
        return fault(error, "op", "needs an input: give 'in', or both 'dx' and 'dy'");
    if (dx && (p->sigma.z.value > 0 || p->sigma.y.value > 0 || p->sigma.x.value > 0))
        return fault(error, "sigma",
                     "'sigma' applies to 'in'; blur the image before taking 'dx' and 'dy'");
    if (p->low < 0)
        return fault(error, "low", "'low' is the size of a gradient, and cannot be negative");
    if (p->low <= p->high)
        return NULL;
    gp_fail(error, GP_INVALID, "'low' (%g) must not be over 'high' (%g)", p->low, p->high);
    return "low";
}

/* Each of these two sets the step's inputs, and describes them in its `out`. */
static bool read_image(gp_builder *builder, const canny_params *p, gp_step_spec *step) {
    const gp_value *in = gp_input(builder, p->in);
    gp_pixels sigma;
    if (!gp_extent_pixels(builder, &params[PARAM_SIGMA], &p->sigma, &in->image, 0, &sigma))
        return false;
    bool blurred = sigma.z > 0 || sigma.y > 0 || sigma.x > 0;
    step->out = in->image;
    step->in[0].value =
        blurred ? gp_lower_blur(builder, in, sigma) : gp_lower_filterable(builder, in);
    step->inputs = 1;
    step->halo_y = 2;
    return true;
}

static bool read_slopes(gp_builder *builder, const canny_params *p, gp_step_spec *step) {
    if (!gp_broadcast(builder, p->slopes, 2, 0, &step->out))
        return false;
    for (int i = 0; i < 2; i++) {
        const gp_value *slope = gp_lower_convert(builder, gp_input(builder, p->slopes[i]), GP_F32);
        if (!slope)
            return false;
        gp_shape plane = slope->image.shape;
        plane.y = step->out.shape.y;
        plane.x = step->out.shape.x;
        step->in[i].value = gp_lower_expand(builder, slope, plane);
    }
    step->inputs = 2;
    step->halo_y = 1;
    return true;
}

static const gp_value *canny_lower(gp_builder *builder, const void *raw) {
    const canny_params *p = raw;
    gp_warn_if_labels(builder, p->in);
    bool squared = p->norm == NORM_L2;
    gp_ridges_args args = {squared, squared ? p->low * p->low : p->low,
                           squared ? p->high * p->high : p->high};
    gp_step_spec ridges = {
        .op = &gp_op_ridges, .args = &args, .args_bytes = sizeof args, .local = true};
    if (!(p->in.id ? read_image : read_slopes)(builder, p, &ridges))
        return NULL;
    gp_image mask = gp_mask_like(&ridges.out);
    bool is_too_large = (int64_t)gp_ridge_words(mask.shape.x) * mask.shape.y > GP_CANNY_MAX_WORDS;
    ridges.tiling = (gp_tiling)GP_WITHIN(ridges.halo_y, ridges.halo_y);
    ridges.tiling.packing = (gp_packing){mask.shape.x, 1, 32, 2};
    ridges.out = gp_image_like(&mask, GP_U32);
    ridges.out.shape.x = 2 * gp_ridge_words(mask.shape.x);
    return gp_emit(builder,
                   &(gp_step_spec){
                       .op = &gp_op_hysteresis,
                       .out = mask,
                       .in = {{.value = gp_emit(builder, &ridges)}},
                       .inputs = 1,
                       .tiling = {.stitch = gp_stitch_hysteresis, .is_too_large = is_too_large},
                   });
}

const gp_node_type gp_node_canny = {
    .name = "canny",
    .group = GP_GROUP_FILTERS,
    .summary = "Find thin, connected edges.",
    .rules =
        "Keeps the pixels where the 3x3 Sobel gradient peaks across the edge and is over "
        "`low`, if a chain of such pixels, however long, leads to one over `high`. The "
        "thresholds are in the units of `gradient` with `method: sobel`, where a step of 1 "
        "gives 4. On `uint8` the result is OpenCV's to the bit, border included, though "
        "OpenCV's default norm is `l1`; `uint16` follows the same rules exactly, and `float32` "
        "with rounded slopes. Gives a mask.",
    .equivalent = "cv2.Canny",
    .example = "{op: canny, in: raw, sigma: 1.5, low: 400, high: 1200}",
    .params = params,
    .params_size = sizeof(canny_params),
    .check = canny_check,
    .lower = canny_lower,
};
