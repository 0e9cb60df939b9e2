#include "nodes/linear.h"
#include "kernels/linear/separable.h"
#include "kernels/linear/zfilter.h"

const gp_value *gp_lower_filterable(gp_builder *builder, const gp_value *in) {
    return in && in->image.dtype == GP_U32 ? gp_lower_convert(builder, in, GP_F32) : in;
}

const gp_value *gp_emit_filter(gp_builder *builder, const gp_value *in, gp_step_spec step) {
    if (!in)
        return NULL;
    step.out = gp_image_like(&in->image, GP_F32);
    step.in[0].value = gp_lower_filterable(builder, in);
    step.inputs = 1;
    step.local = step.tiling.is_local = true;
    step.tiling.halo.y = step.halo_y;
    return gp_emit(builder, &step);
}

static size_t weight_bytes(const gp_filter *filter) {
    return (2 * (size_t)filter->radius + 1) * sizeof(float);
}

const gp_value *gp_lower_zfilter(gp_builder *builder, const gp_value *in, gp_axis axis,
                                 const gp_filter *z, gp_border border) {
    if (!in || !z->radius)
        return in;
    gp_zfilter_args args = {z->radius, border, z->divisor, axis == GP_T ? in->image.shape.t : 0};
    gp_reach window = {.before = z->radius, .after = z->radius};
    return gp_emit_filter(
        builder, in,
        (gp_step_spec){
            .op = &gp_op_zfilter,
            .averages = true,
            .in = {axis == GP_T ? (gp_operand){.t = window} : (gp_operand){.z = window}},
            .args = &args,
            .args_bytes = sizeof args,
            .constants = z->weights,
            .constant_bytes = weight_bytes(z),
        });
}

const gp_value *gp_lower_separable(gp_builder *builder, const gp_value *in, const gp_filter *y,
                                   const gp_filter *x, gp_border border) {
    if (in && !y->radius && !x->radius)
        return gp_lower_convert(builder, in, GP_F32);
    gp_separable_args args = {y->radius, x->radius, border, y->divisor * x->divisor};
    char weights[sizeof y->weights + sizeof x->weights];
    memcpy(weights, y->weights, weight_bytes(y));
    memcpy(weights + weight_bytes(y), x->weights, weight_bytes(x));
    return gp_emit_filter(builder, in,
                          (gp_step_spec){
                              .op = &gp_op_separable,
                              .averages = true,
                              .args = &args,
                              .args_bytes = sizeof args,
                              .constants = weights,
                              .constant_bytes = weight_bytes(y) + weight_bytes(x),
                              .halo_y = y->radius,
                              .tiling.halo.x = x->radius,
                          });
}
