#include "nodes/objects.h"

#include "nodes/levels.h"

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
                   });
}
