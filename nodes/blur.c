#include "nodes/blur.h"
#include "nodes/linear.h"

#include <float.h>

typedef struct {
    gp_port in;
    gp_extent sigma, size;
    gp_border border;
} blur_params;

enum { PARAM_IN, PARAM_SIGMA, PARAM_SIZE };

static const gp_param params[] = {
    [PARAM_IN] = GP_PARAM_IN(blur_params, "The image."),
    [PARAM_SIGMA] = {.name = "sigma",
                     .kind = GP_PARAM_EXTENT,
                     .offset = offsetof(blur_params, sigma),
                     .max = GP_MAX_SIGMA,
                     .along_t = true,
                     .help = "The standard deviation; with a `z`, the blur is 3-D."},
    [PARAM_SIZE] = {.name = "size",
                    .kind = GP_PARAM_EXTENT,
                    .offset = offsetof(blur_params, size),
                    .optional = true,
                    .min = 1,
                    .max = 2 * GP_MAX_RADIUS + 1,
                    .rule = GP_LENGTH_ODD_SIZE,
                    .along_t = true,
                    .help = "The window, on the axes where the default will not do."},
    GP_PARAM_BORDER(blur_params),
    {0},
};

static double bell(int offset, double sigma) {
    return offset ? exp(-0.5 * (offset / sigma) * (offset / sigma)) : 1;
}

/* A `size` of 0 asks for the default radius. */
static void make_gaussian(double sigma, double size, gp_filter *filter) {
    int radius = sigma == 0 ? 0 : size > 0 ? (int)size / 2 : (int)(4 * sigma + 0.5);
    double total = 0;
    for (int k = -radius; k <= radius; k++)
        total += bell(k, sigma);
    for (int k = -radius; k <= radius; k++) {
        double weight = bell(k, sigma) / total;
        filter->weights[radius + k] =
            weight < FLT_MIN ? 0 : (float)weight; /* subnormals are slow */
    }
    filter->radius = radius;
    filter->divisor = 1;
}

/* T and Z come first because they reread their input most, and the samples are smallest before a
 * filter has made floats of them. */
static const gp_value *lower_gaussian(gp_builder *builder, const gp_value *in, gp_pixels sigma,
                                      gp_pixels size, gp_border border) {
    if (!in)
        return NULL;
    if (fmax(sigma.z, fmax(sigma.y, sigma.x)) > GP_MAX_SIGMA)
        return gp_reject(builder, "sigma", "'sigma' can be at most %d pixels", GP_MAX_SIGMA);
    gp_filter t, z, y, x;
    make_gaussian(sigma.t, size.t, &t);
    make_gaussian(sigma.z, size.z, &z);
    make_gaussian(sigma.y, size.y, &y);
    make_gaussian(sigma.x, size.x, &x);
    in = gp_lower_zfilter(builder, in, GP_T, &t, border);
    return gp_lower_separable(builder, gp_lower_zfilter(builder, in, GP_Z, &z, border), &y, &x,
                              border);
}

const gp_value *gp_lower_blur(gp_builder *builder, const gp_value *in, gp_pixels sigma) {
    return lower_gaussian(builder, in, sigma, (gp_pixels){0}, GP_BORDER_NEAREST);
}

static const gp_value *blur_lower(gp_builder *builder, const void *raw) {
    const blur_params *p = raw;
    gp_warn_if_labels(builder, p->in);
    const gp_value *in = gp_input(builder, p->in);
    gp_pixels sigma, size;
    if (!gp_extent_pixels(builder, &params[PARAM_SIGMA], &p->sigma, &in->image, 0, &sigma) ||
        !gp_extent_pixels(builder, &params[PARAM_SIZE], &p->size, &in->image, 0, &size))
        return NULL;
    return lower_gaussian(builder, in, sigma, size, p->border);
}

static double blur_cost(const void *raw) {
    const blur_params *p = raw;
    return 1 + (gp_likely_pixels(p->sigma.x) + gp_likely_pixels(p->sigma.z)) / 8;
}

const gp_node_type gp_node_blur = {
    .name = "blur",
    .group = GP_GROUP_FILTERS,
    .summary = "Gaussian blur.",
    .rules = "The window reaches `int(4 * sigma + 0.5)` pixels each way, on each axis for which "
             "`size` says nothing, and its weights sum to 1. An axis whose sigma is 0 is left "
             "alone, so `sigma: 0` only converts. A NaN spreads as far as the window. Gives "
             "`float32`.",
    .equivalent = "scipy.ndimage.gaussian_filter",
    .example = "{op: blur, in: raw, sigma: 2}",
    .params = params,
    .params_size = sizeof(blur_params),
    .lower = blur_lower,
    .cost = blur_cost,
};
