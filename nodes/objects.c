#include "nodes/objects.h"

#include "kernels/measure/objects/lookup.h"

#include "nodes/levels.h"
#include "nodes/tiled/stitches.h"

const gp_value *gp_lower_extents(gp_builder *builder, const gp_value *labels) {
    if (!labels)
        return NULL;
    int32_t words = GP_CEIL_DIV(labels->image.shape.y, GP_BAND_ROWS) *
                    (int32_t)(sizeof(gp_extents) / sizeof(uint32_t));
    return gp_emit(builder, &(gp_step_spec){
                                .op = &gp_op_extents,
                                .out = gp_row_for_each(&labels->image, GP_PER_PLANE, GP_U32, words),
                                .in = {{.value = labels}},
                                .inputs = 1,
                            });
}

const gp_value *gp_lower_each_object(gp_builder *builder, const gp_value *labels,
                                     gp_each_object_args args) {
    if (!labels)
        return NULL;
    gp_image out = labels->image;
    if (args.kind == GP_EACH_OBJECT_COUNT)
        out = gp_row_for_each(&out, args.per_volume ? GP_PER_VOLUME : GP_PER_PLANE, GP_U64, 1);
    else if (args.kind == GP_EACH_OBJECT_CENTRES)
        out = gp_image_like(&out, GP_U32);
    else if (!args.keeps_numbers)
        out.numbering = NULL;
    return gp_emit(builder,
                   &(gp_step_spec){
                       .op = &gp_op_each_object,
                       .out = out,
                       .in = {{.value = labels}, {.value = gp_lower_extents(builder, labels)}},
                       .inputs = 2,
                       .args = &args,
                       .args_bytes = sizeof args,
                       .per_volume = args.per_volume,
                       .tiling = {.stitch = gp_stitch_each_object, .unused_inputs = 1U << 1},
                   });
}

int64_t gp_item_samples(gp_shape shape, bool per_volume) {
    return (int64_t)shape.y * shape.x * (per_volume ? shape.z : 1);
}

bool gp_check_measurable(gp_builder *builder, const char *param, const char *id, gp_shape shape,
                         bool per_volume) {
    double samples = (double)shape.y * shape.x * (per_volume ? shape.z : 1);
    double side = GP_MAX(GP_MAX(shape.y, shape.x), per_volume ? shape.z : 1);
    if (samples <= GP_MOST_SAMPLES && samples * side <= 0x1p64)
        return true;
    return gp_reject(builder, param, "'%s' (%s) is too large to measure; select a part of it", id,
                     gp_shape_phrase(shape).text);
}

gp_step_spec gp_measure_step(gp_builder *builder, const gp_value *labels, const gp_image *joint,
                             bool per_volume) {
    gp_step_spec step = {.op = &gp_op_measure,
                         .out = *joint,
                         .inputs = GP_FIRST_MEASURED,
                         .per_volume = per_volume,
                         .tiling = {.stitch = gp_stitch_measure, .unused_inputs = 1U << 1}};
    step.out.rgb = false;
    step.out.shape.z = per_volume ? 1 : joint->shape.z;
    step.in[0].value = gp_measure_input(builder, &step, labels);
    step.in[1].value = gp_lower_extents(builder, step.in[0].value);
    return step;
}

const gp_value *gp_measure_input(gp_builder *builder, const gp_step_spec *step,
                                 const gp_value *value) {
    gp_shape plane = {.size = {1, 1, 1, step->out.shape.y, step->out.shape.x}};
    return gp_lower_expand(builder, value, plane);
}

/* A portion has room for an object in every 256 pixels, which few images exceed, up to a size that
 * is cheap to pin and to fetch. */
void gp_measure_portions(gp_shape shape, int64_t most_objects, gp_measure_args *args,
                         gp_table_spec *table) {
    enum { PIXELS_PER_OBJECT = 256, MOST_ITEM_BYTES = 16 << 20 };
    table->raw_row_bytes = gp_totals_words(args->layout) * sizeof(uint64_t);
    int64_t usual =
        GP_MIN(gp_item_samples(shape, args->per_volume) / PIXELS_PER_OBJECT, most_objects);
    int64_t objects = GP_MIN(usual, MOST_ITEM_BYTES / (int64_t)table->raw_row_bytes);
    table->rows_per_item = args->usual_objects = (int32_t)GP_MAX(objects, GP_LEAST_PLACES);
}

const gp_value *gp_lower_lookup(gp_builder *builder, const gp_value *labels, gp_port table,
                                const gp_formula *value) {
    const gp_value *entries = gp_emit_entries(builder, labels, table, value);
    return gp_emit(builder, &(gp_step_spec){.op = &gp_op_lookup,
                                            .out = value ? gp_image_like(&labels->image, GP_F32)
                                                         : labels->image,
                                            .in = {{.value = labels}, {.value = entries}},
                                            .inputs = 2,
                                            .local = true,
                                            .in_place = true,
                                            .tiling = {.is_local = true, .whole_inputs = 1U << 1}});
}
