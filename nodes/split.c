#include "kernels/segment/label.h"
#include "nodes/blur.h"
#include "nodes/segment.h"
#include "nodes/tiled/stitches.h"

typedef struct {
    gp_port in;
    gp_extent sigma, size;
    gp_per per;
} split_params;

enum { PARAM_SIGMA = 1, PARAM_SIZE };

static const gp_param params[] = {
    GP_PARAM_IN(split_params, "The mask; in any other image, what is not zero."),
    [PARAM_SIGMA] = {.name = "sigma",
                     .kind = GP_PARAM_EXTENT,
                     .offset = offsetof(split_params, sigma),
                     .fallback = "1",
                     .max = 250,
                     .help = "How much the distances are blurred; more gives fewer cuts."},
    [PARAM_SIZE] = {.name = "size",
                    .kind = GP_PARAM_EXTENT,
                    .offset = offsetof(split_params, size),
                    .fallback = "7",
                    .min = 1,
                    .max = GP_MAX_PEAK_WINDOW,
                    .rule = GP_LENGTH_ODD_SIZE,
                    .help = "The box in which an object's centre must lie deepest. Make it about "
                            "as wide as the smallest object."},
    GP_PARAM_PER_OBJECTS(split_params),
    {0},
};

/* `flooded`, followed by the objects that it has marked as unreached. */
static const gp_value *label_the_rest(gp_builder *builder, const gp_value *flooded,
                                      const gp_value *seed_bits, const gp_value *mask_bits) {
    if (!flooded)
        return NULL;
    gp_image out = flooded->image;
    gp_lattice lattice = {out.per == GP_PER_VOLUME ? out.shape.z : 1, true};
    const gp_value *rest = gp_lower_bits(builder, flooded, GP_BITS_UNREACHED, mask_bits);
    return gp_emit(
        builder,
        &(gp_step_spec){
            .op = &gp_op_label_rest,
            .out = out,
            .in = {[GP_REST_FLOODED] = {flooded},
                   [GP_REST_BITS] = {rest},
                   [GP_REST_SEEDS] = {seed_bits}},
            .inputs = GP_REST_INPUTS,
            .args = &lattice,
            .args_bytes = sizeof lattice,
            .per_volume = out.per == GP_PER_VOLUME,
            .in_place = true,
            .tiling = {.stitch = gp_stitch_label_rest,
                       .unused_inputs = 1U << GP_REST_BITS | 1U << GP_REST_SEEDS,
                       .is_too_large =
                           gp_lattice_tiling(&out, out.per, GP_MAX_RUN_SAMPLES).is_too_large},
        });
}

static const gp_value *split_lower(gp_builder *builder, const void *raw) {
    const split_params *p = raw;
    const gp_value *in = gp_input(builder, p->in);
    gp_pixels sigma, size;
    if (!gp_window_pixels(builder, &params[PARAM_SIGMA], p->sigma, &in->image, p->per, 0, &sigma) ||
        !gp_window_pixels(builder, &params[PARAM_SIZE], p->size, &in->image, p->per, 1, &size))
        return NULL;
    gp_warn_if_unthresholded(builder, p->in);
    gp_per per = gp_per_of(&in->image, p->per);
    gp_image out = gp_labels_like(&in->image, per);
    const gp_value *bits = gp_lower_bits(builder, in, GP_BITS_NONZERO, NULL);
    const gp_value *depth =
        gp_lower_blur(builder, gp_lower_distance(builder, bits, &in->image, per), sigma);
    const gp_value *peaks = gp_lower_peaks(builder, depth, size, 0, bits, out);
    const gp_value *seeds = gp_lower_components(builder, &gp_op_label, peaks, out, per, true);
    gp_flood_args how = {.negate = true, .unreached = GP_UNREACHED};
    return label_the_rest(builder, gp_lower_flood(builder, depth, how, seeds, bits, out), peaks,
                          bits);
}

static double split_cost(const void *raw) {
    (void)raw;
    return 10;
}

const gp_node_type gp_node_split = {
    .name = "split",
    .group = GP_GROUP_OBJECTS,
    .summary = "Label a mask's objects, cutting apart those that touch.",
    .rules =
        "Takes the mask's `distance`, applies `blur` with `sigma`, finds `maxima` of `size` in "
        "the mask, and grows them by a `watershed` of the negated blur in the mask. Parts of "
        "the mask that the flood does not reach are then labelled too, after the rest, so "
        "every pixel of the mask gets a label. Per volume, a plain `sigma` or `size` covers z "
        "as well.",
    .example = "{op: split, in: mask, size: 11}",
    .params = params,
    .params_size = sizeof(split_params),
    .lower = split_lower,
    .cost = split_cost,
};
