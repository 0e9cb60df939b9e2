#include "kernels/edges/gradient.h"
#include "nodes/linear.h"

typedef struct {
    gp_port in;
    gp_gradient_args args;
} gradient_params;

static const char *const methods[] = {"central", "sobel", NULL};
static const char *const components[] = {"magnitude", "x", "y", "angle", NULL};

static const gp_param params[] = {
    GP_PARAM_IN(gradient_params, "The image."),
    {.name = "method",
     .kind = GP_PARAM_CHOICE,
     .offset = offsetof(gradient_params, args.method),
     .choices = methods,
     .fallback = "central",
     .help = "How the slopes along x and y are taken."},
    {.name = "component",
     .kind = GP_PARAM_CHOICE,
     .offset = offsetof(gradient_params, args.component),
     .choices = components,
     .fallback = "magnitude",
     .help = "What to give of them."},
    {0},
};

static const gp_value *gradient_lower(gp_builder *builder, const void *raw) {
    const gradient_params *p = raw;
    gp_warn_if_labels(builder, p->in);
    return gp_emit_filter(builder, gp_input(builder, p->in),
                          (gp_step_spec){
                              .op = &gp_op_gradient,
                              .args = &p->args,
                              .args_bytes = sizeof p->args,
                              .halo_y = 1,
                              .tiling.halo.x = 1,
                          });
}

const gp_node_type gp_node_gradient = {
    .name = "gradient",
    .group = GP_GROUP_FILTERS,
    .summary = "The slope of each plane.",
    .rules = "`central` is half the difference of the two neighbours, the one-sided difference at "
             "the image's edges, and 0 along a side of one pixel. `sobel` is the 3x3 operator with "
             "the nearest border; it is not normalised, so it gives 8 on a ramp of 1. Slopes are "
             "per pixel, with y pointing down. `angle` is `atan2(y, x)`, in radians. Gives "
             "`float32`.",
    .equivalent = "numpy.gradient, scipy.ndimage.sobel",
    .example = "{op: gradient, in: raw, method: sobel}",
    .params = params,
    .params_size = sizeof(gradient_params),
    .lower = gradient_lower,
};
