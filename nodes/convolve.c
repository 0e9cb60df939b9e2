#include "kernels/linear/convolve.h"
#include "nodes/linear.h"

#include <float.h>

typedef struct {
    gp_port in;
    gp_numbers kernel;
    gp_border border;
} convolve_params;

static const gp_param params[] = {
    GP_PARAM_IN(convolve_params, "The image."),
    {.name = "kernel",
     .kind = GP_PARAM_MATRIX,
     .offset = offsetof(convolve_params, kernel),
     .min = -FLT_MAX,
     .max = FLT_MAX,
     .help = "Rows of weights. Both sides are odd, and at most 101."},
    GP_PARAM_BORDER(convolve_params),
    {0},
};

static const char *convolve_check(const void *raw, gp_error *error) {
    const gp_numbers *kernel = &((const convolve_params *)raw)->kernel;
    if (kernel->rows % 2 == 0 || kernel->columns % 2 == 0)
        gp_fail(error, GP_INVALID,
                "'kernel' is %d by %d, but both sides must be odd, so that it has a centre; add a "
                "row or column of zeros",
                kernel->rows, kernel->columns);
    else if (GP_MAX(kernel->rows, kernel->columns) > GP_CONVOLVE_MAX_SIDE)
        gp_fail(error, GP_INVALID,
                "'kernel' is %d by %d, but a side can be at most %d; 'blur' and 'mean' take larger "
                "windows",
                kernel->rows, kernel->columns, GP_CONVOLVE_MAX_SIDE);
    else
        return NULL;
    return "kernel";
}

static const gp_value *convolve_lower(gp_builder *builder, const void *raw) {
    const convolve_params *p = raw;
    gp_warn_if_labels(builder, p->in);
    gp_convolve_args args = {p->kernel.rows, p->kernel.columns, p->border};
    int stride = gp_convolve_stride(&args), count = args.rows * args.columns;
    float *weights = GP_NEW(gp_builder_region(builder), float, stride *args.columns);
    if (!weights)
        return gp_out_of_memory(builder);
    /* A convolution is a correlation with the kernel turned half round. */
    for (int i = 0; i < count; i++)
        weights[i % args.columns * stride + i / args.columns] = (float)p->kernel.at[count - 1 - i];
    return gp_emit_filter(builder, gp_input(builder, p->in),
                          (gp_step_spec){
                              .op = &gp_op_convolve,
                              .args = &args,
                              .args_bytes = sizeof args,
                              .constants = weights,
                              .constant_bytes = (size_t)stride * args.columns * sizeof *weights,
                              .halo_y = args.rows / 2,
                              .tiling.halo.x = args.columns / 2,
                          });
}

static double convolve_cost(const void *raw) {
    const convolve_params *p = raw;
    return 1 + p->kernel.rows * p->kernel.columns / 80.0;
}

const gp_node_type gp_node_convolve = {
    .name = "convolve",
    .group = GP_GROUP_FILTERS,
    .summary = "Convolve each plane with weights of your own.",
    .rules = "A true convolution: a single bright pixel gives the kernel as it is written. The "
             "weights are not normalised. Zero weights are skipped, so they cost little and spread "
             "no NaN. Gives `float32`.",
    .equivalent = "scipy.ndimage.convolve",
    .example = "{op: convolve, in: raw, kernel: [[0, 1, 0], [1, -4, 1], [0, 1, 0]]}",
    .params = params,
    .params_size = sizeof(convolve_params),
    .check = convolve_check,
    .lower = convolve_lower,
    .cost = convolve_cost,
};
