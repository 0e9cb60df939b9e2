#include "nodes/segment.h"
#include "nodes/tiled/stitches.h"

typedef struct {
    gp_port in, seeds, mask;
} watershed_params;

static const gp_param params[] = {
    GP_PARAM_IN(watershed_params, "The heights; low ground floods first."),
    {.name = "seeds",
     .kind = GP_PARAM_INPUT,
     .offset = offsetof(watershed_params, seeds),
     .help = "The labels from which the flood starts."},
    {.name = "mask",
     .kind = GP_PARAM_INPUT,
     .offset = offsetof(watershed_params, mask),
     .optional = true,
     .help = "The flood stays where this is not zero; seeds elsewhere are dropped."},
    {0},
};

const gp_value *gp_lower_flood(gp_builder *builder, const gp_value *heights, gp_flood_args how,
                               const gp_value *seeds, const gp_value *mask_bits, gp_image out) {
    gp_tiling tiling = gp_lattice_tiling(&out, out.per, GP_MAX_FLOOD_SAMPLES);
    tiling.halo = gp_usual_halo(&out, out.per);
    tiling.stitch = gp_stitch_flood;
    bool volume = out.per == GP_PER_VOLUME;
    how.lattice = (gp_lattice){volume ? out.shape.z : 1};
    return gp_emit(builder, &(gp_step_spec){
                                .op = &gp_op_flood,
                                .out = out,
                                .in = {[GP_FLOOD_MASK] = {.value = mask_bits},
                                       [GP_FLOOD_HEIGHTS] = {.value = heights},
                                       [GP_FLOOD_SEEDS] = {.value = seeds}},
                                .inputs = GP_FLOOD_INPUTS,
                                .args = &how,
                                .args_bytes = sizeof how,
                                .per_volume = volume,
                                .tiling = tiling,
                            });
}

static const gp_value *watershed_lower(gp_builder *builder, const void *raw) {
    const watershed_params *p = raw;
    const gp_value *seeds = gp_input_labels(builder, "seeds", p->seeds);
    gp_image joint;
    if (!seeds || !gp_broadcast(builder, (gp_port[]){p->in, p->seeds, p->mask}, 3, 0, &joint))
        return NULL;
    gp_per per = seeds->image.per;
    const gp_value *heights = gp_lower_fitted(builder, gp_input(builder, p->in), joint.shape, per);
    const gp_value *mask = gp_lower_fitted(builder, gp_input(builder, p->mask), joint.shape, per);
    const gp_value *bits = p->mask.id ? gp_lower_bits(builder, mask, GP_BITS_NONZERO, NULL)
                                      : gp_lower_bits(builder, heights, GP_BITS_ALL, NULL);
    gp_image out = gp_labels_like(&joint, per);
    out.numbering = seeds->image.numbering;
    return gp_lower_flood(builder, heights, (gp_flood_args){0},
                          gp_lower_fitted(builder, seeds, joint.shape, per), bits, out);
}

static double watershed_cost(const void *raw) {
    (void)raw;
    return 8;
}

const gp_node_type gp_node_watershed = {
    .name = "watershed",
    .group = GP_GROUP_OBJECTS,
    .summary = "Grow seeds by flooding an image.",
    .rules =
        "Water rises from the seeds and passes between pixels that share a face, per plane or per "
        "volume as the seeds are. A seed's flood level is its height; any other pixel's is the "
        "larger of its height and its lowest neighbour's level. Each pixel takes the label of the "
        "neighbour with the lowest level, then the fewest steps across the plateau of that level, "
        "then the first place in raster order. So plateaus are shared evenly, and the result is "
        "scikit-image's wherever no heights tie. What no water reaches is 0. A height of NaN or "
        "+infinity is a wall: it is never flooded, and a seed on it keeps its label but does not "
        "grow. -infinity is the lowest height.",
    .equivalent = "skimage.segmentation.watershed",
    .example = "{op: watershed, in: raw, seeds: objects}",
    .params = params,
    .params_size = sizeof(watershed_params),
    .lower = watershed_lower,
    .cost = watershed_cost,
};
