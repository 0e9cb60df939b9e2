#include "kernels/linear/boxmean.h"
#include "nodes/linear.h"

typedef struct {
    gp_port in;
    gp_extent size;
} mean_params;

enum { PARAM_IN, PARAM_SIZE };

/* Up to this sum of a box's two sides, adding every tap is the quicker way. */
enum { DIRECT_TAPS = 42 };

_Static_assert(2 * GP_MAX_RADIUS < 1 << 2 * GP_BOXMEAN_DIGITS, "a box has too many digits");

static const gp_param params[] = {
    [PARAM_IN] = GP_PARAM_IN(mean_params, "The image."),
    [PARAM_SIZE] = {.name = "size",
                    .kind = GP_PARAM_EXTENT,
                    .offset = offsetof(mean_params, size),
                    .min = 1,
                    .max = 2 * GP_MAX_RADIUS + 1,
                    .rule = GP_LENGTH_ODD_SIZE,
                    .along_t = true,
                    .help = "The sides of the box; with a `z`, it is 3-D."},
    {0},
};

/* A power of two scales samples exactly and keeps their sum finite. Dividing at the end then leaves
 * a flat integer image as it was, which weights of 1 / size would not. */
static float scale_for(int samples) {
    return ldexpf(1, -ilogb(2.0 * samples - 1));
}

static void make_box(int size, gp_filter *filter) {
    float scale = scale_for(size);
    for (int k = 0; k < size; k++)
        filter->weights[k] = scale;
    filter->radius = size / 2;
    filter->divisor = (float)size * scale;
}

static const gp_value *lower_large_box(gp_builder *builder, const gp_value *in, int size_y,
                                       int size_x) {
    float scale = scale_for(size_y * size_x);
    gp_boxmean_args args = {size_y, size_x, scale, (float)(size_y * size_x) * scale};
    /* Where its blocks start matters only to sums that are rounded. */
    int32_t period = in && gp_dtype_bytes(in->image.dtype) > 2 ? size_y : 0;
    return gp_emit_filter(builder, in,
                          (gp_step_spec){
                              .op = &gp_op_boxmean,
                              .args = &args,
                              .args_bytes = sizeof args,
                              .halo_y = size_y / 2,
                              .tiling = {.halo.x = size_x / 2, .row_period = period},
                          });
}

static const gp_value *mean_lower(gp_builder *builder, const void *raw) {
    const mean_params *p = raw;
    gp_warn_if_labels(builder, p->in);
    const gp_value *in = gp_input(builder, p->in);
    gp_pixels size;
    if (!gp_extent_pixels(builder, &params[PARAM_SIZE], &p->size, &in->image, 1, &size))
        return NULL;
    gp_filter t, z, y, x;
    make_box((int)size.t, &t);
    in = gp_lower_zfilter(builder, in, GP_T, &t, GP_BORDER_NEAREST);
    make_box((int)size.z, &z);
    in = gp_lower_zfilter(builder, in, GP_Z, &z, GP_BORDER_NEAREST);
    if (size.y + size.x > DIRECT_TAPS)
        return lower_large_box(builder, in, (int)size.y, (int)size.x);
    make_box((int)size.y, &y);
    make_box((int)size.x, &x);
    return gp_lower_separable(builder, in, &y, &x, GP_BORDER_NEAREST);
}

const gp_node_type gp_node_mean = {
    .name = "mean",
    .group = GP_GROUP_FILTERS,
    .summary = "Average over a box.",
    .rules = "Outside the image the nearest pixel is repeated. A NaN spreads as far as the box and "
             "no further. Gives `float32`.",
    .equivalent = "scipy.ndimage.uniform_filter",
    .example = "{op: mean, in: raw, size: 5}",
    .params = params,
    .params_size = sizeof(mean_params),
    .lower = mean_lower,
};
