#include "nodes/levels.h"
#include "nodes/tiled/stitches.h"

const char *const gp_scope_names[] = {"plane", "volume", "stack", NULL};

static unsigned pooled_axes(const gp_image *image, gp_per per) {
    return (per != GP_PER_PLANE && image->shape.z > 1 ? 1U << GP_Z : 0) |
           (per == GP_PER_STACK && image->shape.t > 1 ? 1U << GP_T : 0);
}

gp_image gp_row_for_each(const gp_image *image, gp_per per, gp_dtype dtype, int32_t length) {
    gp_image row = {.shape = image->shape, .dtype = dtype};
    row.shape.t = per == GP_PER_STACK ? 1 : row.shape.t;
    row.shape.z = per == GP_PER_PLANE ? row.shape.z : 1;
    row.shape.y = 1;
    row.shape.x = length;
    return row;
}

static const gp_value *summarise(gp_builder *builder, const gp_value *in, const gp_value *mask,
                                 gp_per per, gp_summary_args args) {
    gp_step_spec step = {
        .op = &gp_op_summary,
        .out = gp_row_for_each(&in->image, GP_PER_PLANE, GP_F64, GP_STATS_FIELDS),
        .in = {{.value = in}, {.value = mask}},
        .inputs = mask ? 2 : 1,
        .args = &args,
        .args_bytes = sizeof args,
        .tiling.stitch = gp_stitch_summary,
    };
    const gp_value *planes = gp_emit(builder, &step);
    step.tiling = (gp_tiling){0};
    step.reduce = pooled_axes(&in->image, per);
    if (!step.reduce)
        return planes;
    step.op = &gp_op_summary_pool;
    step.out = gp_row_for_each(&in->image, per, GP_F64, GP_STATS_FIELDS);
    step.in[0].value = planes;
    step.inputs = 1;
    return gp_emit(builder, &step);
}

const gp_value *gp_lower_summary(gp_builder *builder, const gp_value *in, gp_per per,
                                 gp_summary_args args) {
    return summarise(builder, in, NULL, per, args);
}

const gp_value *gp_lower_byte_mask(gp_builder *builder, const gp_value *mask) {
    return mask->image.dtype == GP_U8 ? mask : gp_lower_either(builder, mask, GP_U8, 1, 0);
}

const gp_value *gp_lower_masked_summary(gp_builder *builder, const gp_value *in,
                                        const gp_value *mask, gp_per per) {
    mask = gp_lower_byte_mask(builder, mask);
    return mask ? summarise(builder, in, mask, per, (gp_summary_args){.sums = true}) : NULL;
}

bool gp_input_with_mask(gp_builder *builder, gp_port in_port, gp_port mask_port,
                        const gp_value **in, const gp_value **mask) {
    *in = gp_input(builder, in_port);
    *mask = gp_input(builder, mask_port);
    if (!*mask)
        return true;
    gp_image joint;
    if (!gp_broadcast(builder, (gp_port[]){in_port, mask_port}, 2, 0, &joint))
        return false;
    gp_shape plane = {.size = {1, 1, 1, joint.shape.y, joint.shape.x}};
    *in = gp_lower_expand(builder, *in, joint.shape);
    *mask = gp_lower_expand(builder, *mask, plane);
    if (!*in || !*mask)
        return false;
    gp_image described = (*in)->image;
    described.calibration = joint.calibration;
    *in = gp_redescribe(builder, *in, &described);
    return *in != NULL;
}

/* Without a mask, `in` is the mask. */
static const gp_value *emit_confined(gp_builder *builder, const gp_value *in, const gp_value *mask,
                                     gp_image out, gp_confine_args args) {
    return gp_emit(builder, &(gp_step_spec){
                                .op = &gp_op_confine,
                                .out = out,
                                .in = {{.value = in}, {.value = mask}},
                                .inputs = mask ? 2 : 1,
                                .args = &args,
                                .args_bytes = sizeof args,
                                .local = true,
                                .tiling = GP_POINTWISE,
                            });
}

const gp_value *gp_lower_zero_outside(gp_builder *builder, const gp_value *in,
                                      const gp_value *mask) {
    return in && mask ? emit_confined(builder, in, mask, in->image, (gp_confine_args){0}) : in;
}

const gp_value *gp_lower_nan_outside(gp_builder *builder, const gp_value *in,
                                     const gp_value *mask) {
    if (!in || !mask)
        return in;
    return emit_confined(builder, in, mask, gp_image_like(&in->image, GP_F32),
                         (gp_confine_args){.outside = gp_float_bits(NAN)});
}

const gp_value *gp_lower_either(gp_builder *builder, const gp_value *mask, gp_dtype dtype,
                                uint32_t inside, uint32_t outside) {
    return emit_confined(builder, mask, NULL, gp_image_like(&mask->image, dtype),
                         (gp_confine_args){inside, outside});
}

static const gp_value *count_digits(gp_builder *builder, const gp_value *in, gp_per per,
                                    const gp_value *searches, gp_digits_args args) {
    int32_t histograms = searches ? 2 * args.percentiles.count : 1;
    args.reduces = pooled_axes(&in->image, per);
    return gp_emit(builder,
                   &(gp_step_spec){
                       .op = &gp_op_count_digits,
                       .out = gp_row_for_each(&in->image, per, GP_U64, histograms << args.bits),
                       .in = {{.value = in}, {.value = searches}},
                       .inputs = searches ? 2 : 1,
                       .args = &args,
                       .args_bytes = sizeof args,
                       .reduce = pooled_axes(&in->image, per),
                       .tiling = {.whole_inputs = 1U << 1, .stitch = gp_stitch_counts},
                   });
}

const gp_value *gp_lower_tally(gp_builder *builder, const gp_value *in, gp_per per) {
    gp_digits_args args = {.dtype = in->image.dtype, .tallies = true, .bits = 1};
    return count_digits(builder, in, per, NULL, args);
}

const gp_value *gp_lower_searches(gp_builder *builder, const gp_value *in, gp_dtype dtype,
                                  gp_per per, const gp_percentiles *percentiles) {
    gp_digits_args args = {
        .dtype = dtype, .shift = 8 * (int32_t)gp_dtype_bytes(dtype), .percentiles = *percentiles};
    const gp_value *searches = NULL;
    do {
        args.bits = GP_MIN(args.shift, GP_DIGIT_BITS);
        args.shift -= args.bits;
        gp_step_spec step = {
            .op = &gp_op_pick_digits,
            .out = gp_row_for_each(&in->image, per, GP_U64, gp_searches_words(percentiles->count)),
            .in = {{.value = count_digits(builder, in, per, searches, args)}, {.value = searches}},
            .inputs = searches ? 2 : 1,
            .args = &args,
            .args_bytes = sizeof args,
        };
        searches = gp_emit(builder, &step);
    } while (searches && args.shift > 0);
    return searches;
}

/* A histogram, with bins across `range` if that is given, and what `args` reads off it. */
static const gp_value *read_histogram(gp_builder *builder, const gp_value *in, gp_per per,
                                      const gp_value *range, gp_level_args args) {
    bool percentiles = args.method == GP_LEVEL_PERCENTILES;
    args.histogram.fine = percentiles || args.method == GP_LEVEL_LI;
    args.histogram.reduces = pooled_axes(&in->image, per);
    gp_step_spec step = {
        .op = &gp_op_histogram,
        .out = gp_row_for_each(&in->image, per, GP_U64, gp_histogram_room(args.histogram)),
        .in = {{.value = in}, {.value = range}},
        .inputs = range ? 2 : 1,
        .args = &args,
        .args_bytes = sizeof args,
        .reduce = pooled_axes(&in->image, per),
        .tiling = {.whole_inputs = 1U << 1, .stitch = gp_stitch_counts},
    };
    step.in[0].value = gp_emit(builder, &step);
    step.op = &gp_op_level;
    step.out = gp_row_for_each(&in->image, per, GP_F64, percentiles ? GP_STATS_FIELDS : 1);
    step.reduce = 0;
    step.tiling = (gp_tiling){0};
    step.finding = percentiles ? GP_FINDING_NONE : GP_FINDING_LEVEL;
    return gp_emit(builder, &step);
}

/* Floats need their range first. For uint16 it saves clearing and searching 65,536 bins, which
 * pays for a plane but not for another pass over a stack. */
static const gp_value *range_and_read(gp_builder *builder, const gp_value *in, gp_per per,
                                      gp_level_args args) {
    gp_dtype dtype = args.histogram.dtype;
    if (dtype == GP_U8 || (dtype == GP_U16 && pooled_axes(&in->image, per)))
        return read_histogram(builder, in, per, NULL, args);
    const gp_value *range = gp_lower_summary(builder, in, per, (gp_summary_args){.finite = true});
    return range ? read_histogram(builder, in, per, range, args) : NULL;
}

const gp_value *gp_lower_level(gp_builder *builder, const gp_value *in, const gp_value *mask,
                               gp_per per, gp_level_method method, gp_level_adjustment adjustment) {
    gp_level_args args = {
        .histogram.dtype = in->image.dtype, .method = method, .adjustment = adjustment};
    in = gp_lower_nan_outside(builder, in, mask);
    if (!in)
        return NULL;
    if (method != GP_LEVEL_MEAN)
        return range_and_read(builder, in, per, args);
    const gp_value *summary =
        gp_lower_summary(builder, in, per, (gp_summary_args){.sums = true, .finite = true});
    return gp_emit(builder, &(gp_step_spec){
                                .op = &gp_op_level,
                                .out = gp_row_for_each(&in->image, per, GP_F64, 1),
                                .in = {{.value = summary}},
                                .inputs = 1,
                                .args = &args,
                                .args_bytes = sizeof args,
                                .finding = GP_FINDING_LEVEL,
                            });
}

const gp_value *gp_lower_percentiles(gp_builder *builder, const gp_value *in, gp_per per,
                                     double below, double above) {
    gp_level_args args = {.histogram.dtype = in->image.dtype,
                          .method = GP_LEVEL_PERCENTILES,
                          .below = below,
                          .above = above};
    if (in->image.dtype != GP_F32)
        return range_and_read(builder, in, per, args);
    /* One outlier among floats would put all the others into one bin. So find the percentiles'
     * magnitudes first, and narrow them down twice, which reaches a float's last bit. */
    const gp_value *percentiles = read_histogram(builder, in, per, NULL, args);
    for (int i = 0; i < 2 && percentiles; i++)
        percentiles = read_histogram(builder, in, per, percentiles, args);
    return percentiles;
}
