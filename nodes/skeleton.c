#include "kernels/shapes/thin.h"
#include "nodes/segment.h"
#include "nodes/tiled/stitches.h"

typedef struct {
    gp_port in;
} skeleton_params;

static const gp_param params[] = {
    GP_PARAM_IN(skeleton_params, "The mask; in any other image, what is not zero."),
    {0},
};

static const gp_value *skeleton_lower(gp_builder *builder, const void *raw) {
    const gp_value *in = gp_input(builder, ((const skeleton_params *)raw)->in);
    const gp_value *bits = gp_lower_bits(builder, in, GP_BITS_NONZERO, NULL);
    gp_tiling tiling = gp_lattice_tiling(&in->image, GP_PER_PLANE, GP_MAX_RUN_SAMPLES);
    tiling.refit = NULL;
    tiling.halo = gp_usual_halo(&in->image, GP_PER_PLANE);
    tiling.stitch = gp_stitch_thin;
    return gp_emit(builder, &(gp_step_spec){
                                .op = &gp_op_thin,
                                .out = gp_mask_like(&in->image),
                                .in = {{.value = bits}},
                                .inputs = 1,
                                .tiling = tiling,
                            });
}

static double skeleton_cost(const void *raw) {
    (void)raw;
    return 3;
}

const gp_node_type gp_node_skeleton = {
    .name = "skeleton",
    .group = GP_GROUP_OBJECTS,
    .summary = "Thin objects to lines one pixel wide.",
    .rules = "Guo and Hall's thinning of each plane, repeated until nothing changes. It keeps "
             "every object connected, through corners too, and keeps its holes. What lies outside "
             "the image is background. Gives a mask, in which objects that touch are one; to "
             "number the lines as the objects were, `mask` the labels `inside` the skeleton.",
    .equivalent = "skimage.morphology.thin",
    .example = "{op: skeleton, in: mask}",
    .params = params,
    .params_size = sizeof(skeleton_params),
    .lower = skeleton_lower,
    .cost = skeleton_cost,
};
