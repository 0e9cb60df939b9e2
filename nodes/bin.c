#include "kernels/stacks/bin.h"
#include "nodes/common.h"

typedef enum { METHOD_MEAN, METHOD_SUM, METHOD_MAX } bin_method;

typedef struct {
    gp_port in;
    gp_extent size;
    bin_method method;
} bin_params;

static const char *const methods[] = {"mean", "sum", "max", NULL};

static const gp_param params[] = {
    GP_PARAM_IN(bin_params, "The image."),
    {.name = "size",
     .kind = GP_PARAM_EXTENT,
     .offset = offsetof(bin_params, size),
     .min = 1,
     .max = GP_BIN_MAX_SIZE,
     .rule = GP_LENGTH_SIZE,
     .help = "The block that becomes one sample."},
    {.name = "method",
     .kind = GP_PARAM_CHOICE,
     .offset = offsetof(bin_params, method),
     .choices = methods,
     .fallback = "mean",
     .help = "What is taken of each block."},
    {0},
};

static gp_bin_kind kind_for(bin_method method, gp_dtype dtype, double samples) {
    if (method == METHOD_MAX)
        return GP_BIN_MAX;
    double top = dtype == GP_U8 ? UINT8_MAX : dtype == GP_U16 ? UINT16_MAX : INFINITY;
    return top * samples <= INT32_MAX ? GP_BIN_NARROW : GP_BIN_WIDE;
}

static gp_image binned_image(const gp_image *in, const gp_bin_args *block) {
    gp_image out = block->kind == GP_BIN_MAX ? *in : gp_image_like(in, GP_F32);
    out.shape.z /= block->z;
    out.shape.y /= block->y;
    out.shape.x /= block->x;
    out.calibration.z_um *= block->z;
    out.calibration.y_um *= block->y;
    out.calibration.x_um *= block->x;
    out.per = gp_per_of(&out, out.per);
    return out;
}

static const gp_value *bin_lower(gp_builder *builder, const void *raw) {
    const bin_params *p = raw;
    const gp_value *in = gp_input(builder, p->in);
    gp_pixels size;
    if (!gp_extent_pixels(builder, &params[1], &p->size, &in->image, 1, &size))
        return NULL;
    double samples = size.z * size.y * size.x;
    gp_bin_args args = {kind_for(p->method, in->image.dtype, samples), (int32_t)size.z,
                        (int32_t)size.y, (int32_t)size.x,
                        p->method == METHOD_MEAN ? 1 / samples : 1};
    gp_image out = binned_image(&in->image, &args);
    out.stretched = in->image.stretched && p->method != METHOD_SUM;
    if (!out.shape.z || !out.shape.y || !out.shape.x)
        return gp_reject(builder, "size",
                         "no whole block of Z%d Y%d X%d fits in '%s' (%s); make 'size' smaller",
                         args.z, args.y, args.x, p->in.id, gp_shape_phrase(in->image.shape).text);
    gp_warn_if_planes_mix(builder, "size", p->in, args.z > 1 ? 1U << GP_Z : 0);
    if (args.kind != GP_BIN_MAX)
        in = gp_lower_float_check(builder, in);
    return gp_emit(builder,
                   &(gp_step_spec){
                       .op = &gp_op_bin,
                       .out = out,
                       .in = {{.value = in, .z = {.stride = args.z, .after = args.z - 1}}},
                       .inputs = 1,
                       .args = &args,
                       .args_bytes = sizeof args,
                       .local = args.y == 1,
                       .tiling = args.y * args.x > 1 ? (gp_tiling){.block = {{1, args.y, args.x}}}
                                                     : (gp_tiling)GP_POINTWISE,
                   });
}

const gp_node_type gp_node_bin = {
    .name = "bin",
    .group = GP_GROUP_STACKS,
    .summary = "Shrink by making one sample of each block.",
    .rules = "Only whole blocks count: what is left over at the right, the bottom and the last "
             "slices is dropped. The calibration is multiplied by the size. `max` keeps the type "
             "and skips NaN, and masks and labels stay such; `mean` and `sum` give `float32`, and "
             "NaN where the block holds one.",
    .equivalent = "skimage.measure.block_reduce",
    .example = "{op: bin, in: raw, size: 2}",
    .params = params,
    .params_size = sizeof(bin_params),
    .lower = bin_lower,
};
