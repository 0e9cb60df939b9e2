#include "kernels/copy/convert.h"
#include "nodes/common.h"

typedef struct {
    gp_port in;
    gp_dtype dtype;
    gp_numbers range;
} convert_params;

static const char *const dtypes[] = {"uint8", "uint16", "float32", NULL};

static const gp_param params[] = {
    GP_PARAM_IN(convert_params, "The image."),
    {.name = "dtype",
     .kind = GP_PARAM_CHOICE,
     .offset = offsetof(convert_params, dtype),
     .choices = dtypes,
     .help = "The new type."},
    {.name = "range",
     .kind = GP_PARAM_NUMBERS,
     .offset = offsetof(convert_params, range),
     .optional = true,
     .help = "`[low, high]`: the values that become the two ends of the new type's range."},
    {0},
};

static const char *convert_check(const void *raw, gp_error *error) {
    const gp_numbers *range = &((const convert_params *)raw)->range;
    if (!range->rows || (range->columns == 2 && range->at[0] != range->at[1]))
        return NULL;
    gp_fail(error, GP_INVALID, "'range' must be two different numbers, as in [100, 4000]");
    return "range";
}

static const gp_value *convert_lower(gp_builder *builder, const void *raw) {
    const convert_params *p = raw;
    const gp_value *in = gp_input(builder, p->in);
    gp_image out = gp_image_like(&in->image, p->dtype);
    out.stretched = in->image.stretched && !p->range.rows;
    if (!p->range.rows)
        return gp_redescribe(builder, gp_lower_retype(builder, in, p->dtype), &out);
    if (p->dtype == GP_F32)
        in = gp_lower_float_check(builder, in);
    gp_convert_args args = {
        .scaled = true,
        .low = p->range.at[0],
        .scale =
            (p->dtype == GP_F32 ? 1 : gp_convert_top(p->dtype)) / (p->range.at[1] - p->range.at[0]),
    };
    return gp_emit(builder,
                   &(gp_step_spec){
                       .op = &gp_op_convert,
                       .out = out,
                       .in = {{.value = in}},
                       .inputs = 1,
                       .args = &args,
                       .args_bytes = sizeof args,
                       .local = true,
                       .in_place = true,
                       .finding = p->dtype == GP_F32 ? GP_FINDING_NONE : GP_FINDING_CLIPPED,
                       .tiling = GP_POINTWISE,
                   });
}

const gp_node_type gp_node_convert = {
    .name = "convert",
    .group = GP_GROUP_STACKS,
    .summary = "Change the sample type.",
    .rules = "Values are kept unless `range` is given, which is mapped linearly onto the new "
             "type's range (0 to 1 for `float32`). Going to an integer type rounds half to even "
             "and saturates, NaN becomes 0, and a warning counts the samples that were clipped.",
    .example = "{op: convert, in: raw, dtype: uint8, range: [0, 65535]}",
    .params = params,
    .params_size = sizeof(convert_params),
    .check = convert_check,
    .lower = convert_lower,
};
