#include "nodes/project_picks.h"

#include "kernels/projection/best.h"
#include "kernels/projection/quantile.h"
#include "nodes/linear.h"

/* Up to this many bytes for each pixel, all planes at once take about as much memory as counting
 * would, and are read only once. */
enum { MOST_WHOLE_BYTES = 256 };

/* Counting rewrites its state for each slab, which costs more than the samples of a thin one. */
enum { COUNTED_PLANES = 16 };

static void refit(void *args, gp_zyx size) {
    ((gp_quantile_args *)args)->width = size.x;
}

static const gp_value *count_digits(gp_builder *builder, const gp_value *in, gp_axis axis,
                                    gp_image state, gp_quantile_args args) {
    gp_step_spec step = {.op = &gp_op_quantile_count,
                         .out = state,
                         .in = {{.value = in}},
                         .inputs = 1,
                         .args = &args,
                         .args_bytes = sizeof args,
                         .local = true,
                         .reduce = 1U << axis,
                         .shares_store = true,
                         .tiling = {.is_local = true,
                                    .packing = {state.shape.x, GP_QUANTILE_FIELDS, 1, 1},
                                    .refit = refit}};
    step.out.shape.x *= GP_QUANTILE_FIELDS;
    step.slab.size[axis] = COUNTED_PLANES;
    for (args.shift = gp_quantile_first_shift(args.dtype); args.shift >= 0;
         args.shift -= GP_QUANTILE_BITS) {
        step.in[1].value = gp_emit(builder, &step);
        step.inputs = 2;
    }
    return step.in[1].value;
}

const gp_value *gp_lower_percentile_along(gp_builder *builder, const gp_value *in, gp_axis axis,
                                          double percent) {
    if (!(in = gp_lower_filterable(builder, in)))
        return NULL;
    int32_t planes = in->image.shape.size[axis];
    gp_quantile_args args = {percent / 100, in->image.dtype, in->image.shape.x};
    gp_step_spec step = {.op = &gp_op_quantile_whole,
                         .out = gp_image_like(&in->image, GP_F32),
                         .in = {{.value = in}},
                         .inputs = 1,
                         .args = &args,
                         .args_bytes = sizeof args,
                         .local = true,
                         .tiling = {.is_local = true, .refit = refit}};
    step.out.shape.size[axis] = 1;
    if ((size_t)planes * gp_dtype_bytes(args.dtype) <= MOST_WHOLE_BYTES) {
        *(axis == GP_T ? &step.in[0].t : &step.in[0].z) =
            (gp_reach){.after = planes - 1, .stride = planes};
    } else {
        step.op = &gp_op_quantile_finish;
        step.in[0].value = count_digits(builder, in, axis, gp_image_like(&step.out, GP_U32), args);
    }
    return gp_emit(builder, &step);
}

const gp_value *gp_lower_best_along(gp_builder *builder, gp_port in, gp_port score, gp_axis axis) {
    gp_image joint;
    if (!gp_broadcast(builder, (gp_port[]){in, score}, 2, 0, &joint))
        return NULL;
    gp_shape plane = {.size = {1, 1, 1, joint.shape.y, joint.shape.x}};
    gp_step_spec step = {
        .op = &gp_op_best_pair,
        .out = gp_image_like(&joint, GP_U64),
        .in = {{.value = gp_lower_expand(builder, gp_input(builder, in), plane)},
               {.value = gp_lower_expand(builder, gp_input(builder, score), plane)}},
        .inputs = 2,
        .local = true,
        .tiling = GP_POINTWISE};
    const gp_value *candidates = gp_emit(builder, &step);
    joint.shape.size[axis] = 1;
    joint.per = gp_per_of(&joint, joint.per);
    step = (gp_step_spec){.op = &gp_op_best_fold,
                          .out = gp_image_like(&joint, GP_U64),
                          .in = {{.value = candidates}},
                          .inputs = 1,
                          .local = true,
                          .reduce = 1U << axis,
                          .tiling = GP_POINTWISE};
    const gp_value *best = gp_emit(builder, &step);
    return gp_emit(builder, &(gp_step_spec){.op = &gp_op_best_take,
                                            .out = joint,
                                            .in = {{.value = best}},
                                            .inputs = 1,
                                            .local = true,
                                            .tiling = GP_POINTWISE});
}
