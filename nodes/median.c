#include "kernels/rank/median.h"
#include "nodes/common.h"

#include <math.h>

typedef struct {
    gp_port in;
    gp_extent size;
} median_params;

static const gp_param params[] = {
    GP_PARAM_IN(median_params, "The image."),
    {.name = "size",
     .kind = GP_PARAM_EXTENT,
     .offset = offsetof(median_params, size),
     .min = 1,
     .max = GP_MEDIAN_MAX_SIZE,
     .rule = GP_LENGTH_ODD_SIZE,
     .along_t = true,
     .help = "The window."},
    {0},
};

static const gp_value *median_lower(gp_builder *builder, const void *raw) {
    const median_params *p = raw;
    gp_warn_if_labels(builder, p->in);
    const gp_value *in = gp_input(builder, p->in);
    gp_pixels pixels;
    if (!gp_extent_pixels(builder, &params[1], &p->size, &in->image, 1, &pixels))
        return NULL;
    if (pixels.t * pixels.z > GP_MEDIAN_MAX_SIZE)
        return gp_reject(
            builder, "size",
            "the window has %g frames of %g slices, and the most planes are %d; make it "
            "smaller, or take one median after the other",
            pixels.t, pixels.z, GP_MEDIAN_MAX_SIZE);
    /* Along an axis of size 1 a window would only repeat each of its samples. */
    gp_shape shape = in->image.shape;
    int32_t t = shape.t > 1 ? (int32_t)pixels.t : 1, z = (int32_t)pixels.z;
    gp_median_args size = {t * z, shape.y > 1 ? (int32_t)pixels.y : 1,
                           shape.x > 1 ? (int32_t)pixels.x : 1, t, shape.t};
    if (size.z * size.y * size.x == 1)
        return in;
    return gp_emit(builder, &(gp_step_spec){
                                .op = gp_median_op(size, in->image.dtype),
                                .out = in->image,
                                .in = {{in, .t = {t / 2, t / 2}, .z = {z / 2, z / 2}}},
                                .inputs = 1,
                                .args = &size,
                                .args_bytes = sizeof size,
                                .local = true,
                                .halo_y = size.y / 2,
                                .tiling = GP_WITHIN(size.y / 2, size.x / 2),
                            });
}

static double median_cost(const void *raw) {
    const median_params *p = raw;
    enum { MOST_BY_NETWORK = 7 };
    double side = fmax(gp_likely_pixels(p->size.x), gp_likely_pixels(p->size.y));
    double depth = fmax(gp_likely_pixels(p->size.z), 1) * fmax(p->size.t.value, 1);
    return depth * (side > MOST_BY_NETWORK ? side : 1);
}

const gp_node_type gp_node_median = {
    .name = "median",
    .group = GP_GROUP_FILTERS,
    .summary = "Median of a box: removes specks and keeps edges.",
    .rules =
        "Outside the image the nearest sample is repeated. NaN sorts last, so the result is NaN "
        "only where most of the window is. Keeps the type, and masks and labels stay such. "
        "Windows up to 7 x 7 and 3 x 3 x 3 are by far the fastest; beyond them the time grows "
        "slowly with the size.",
    .equivalent = "scipy.ndimage.median_filter",
    .example = "{op: median, in: raw, size: 3}",
    .params = params,
    .params_size = sizeof(median_params),
    .lower = median_lower,
    .cost = median_cost,
};
