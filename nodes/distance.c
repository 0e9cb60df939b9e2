#include "kernels/segment/distance.h"
#include "nodes/segment.h"
#include "nodes/tiled/stitches.h"

typedef struct {
    gp_port in;
    gp_per per;
} distance_params;

static const gp_param params[] = {
    GP_PARAM_IN(distance_params, "The mask; in any other image, what is not zero."),
    GP_PARAM_PER_OBJECTS(distance_params),
    {0},
};

static double step_in_x_pixels(double step_um, double x_um) {
    return step_um > 0 && x_um > 0 ? step_um / x_um : 1;
}

gp_pixels gp_steps_in_x_pixels(const gp_image *image) {
    const gp_calibration *steps = &image->calibration;
    return (gp_pixels){step_in_x_pixels(steps->z_um, steps->x_um),
                       step_in_x_pixels(steps->y_um, steps->x_um), 1};
}

void gp_warn_if_no_z_step(gp_builder *builder, const gp_image *image, gp_per per) {
    if (per == GP_PER_VOLUME && image->calibration.x_um > 0 && !(image->calibration.z_um > 0))
        gp_warn(builder, "in",
                "the image has a pixel size but no Z step, so its slices count as one pixel (%g "
                "um) apart; give `z_step` where it is loaded",
                image->calibration.x_um);
}

/* A step's square as a multiple of `quantum`; 0 if that would move distances by over 1e-5. */
static float weight_of(double step, int32_t size, double quantum) {
    if (size == 1)
        return 1;
    double weight = rint((float)(step * step) / quantum) * quantum;
    return fabs(weight - step * step) <= 2e-5 * step * step ? (float)weight : 0;
}

static const gp_value *sweep(gp_builder *builder, const gp_value *in, gp_sweep_args args) {
    if (!in)
        return NULL;
    gp_per per = args.lattice.depth > 1 ? GP_PER_VOLUME : GP_PER_PLANE;
    gp_tiling tiling = gp_lattice_tiling(&in->image, per, GP_MAX_RUN_SAMPLES);
    if (args.last) { /* which has the halo of all three */
        tiling.halo = gp_usual_halo(&in->image, per);
        tiling.find_halo = gp_halo_of_distance;
    }
    return gp_emit(builder, &(gp_step_spec){
                                .op = &gp_op_distance_sweep,
                                .out = in->image,
                                .in = {{.value = in}},
                                .inputs = 1,
                                .args = &args,
                                .args_bytes = sizeof args,
                                .per_volume = args.lattice.depth > 1,
                                .tiling = tiling,
                            });
}

const gp_value *gp_lower_distance(gp_builder *builder, const gp_value *bits, const gp_image *image,
                                  gp_per per) {
    if (!bits)
        return NULL;
    gp_warn_if_no_z_step(builder, image, per);
    bool volume = per == GP_PER_VOLUME;
    gp_shape shape = image->shape;
    double y_step = gp_steps_in_x_pixels(image).y;
    double z_step = gp_steps_in_x_pixels(image).z;
    double diagonal = hypot(hypot(shape.x, shape.y * y_step), volume ? shape.z * z_step : 0);
    double quantum = exp2(ceil(2 * log2(diagonal)) - GP_DISTANCE_EXACT_BITS);
    gp_sweep_args along_y = {{1}, weight_of(y_step, shape.y, quantum), !volume, (float)diagonal};
    gp_sweep_args along_z = {{shape.z}, weight_of(z_step, shape.z, quantum), true, (float)diagonal};
    if (!(quantum <= 1) || along_y.weight == 0 || (volume && along_z.weight == 0))
        return gp_reject(builder, "in",
                         "distances cannot be exact across %.4g x pixels with steps of %.4g in y "
                         "and %.4g in z; check the calibration, or make the image smaller with "
                         "'select' or 'bin'",
                         diagonal, y_step, z_step);
    const gp_value *along_x = gp_emit(builder, &(gp_step_spec){
                                                   .op = &gp_op_distance_x,
                                                   .out = gp_image_like(image, GP_F32),
                                                   .in = {{.value = bits}},
                                                   .inputs = 1,
                                                   .local = true,
                                                   .tiling = GP_POINTWISE,
                                               });
    const gp_value *in_planes = sweep(builder, along_x, along_y);
    return volume ? sweep(builder, in_planes, along_z) : in_planes;
}

static const gp_value *distance_lower(gp_builder *builder, const void *raw) {
    const distance_params *p = raw;
    const gp_value *in = gp_input(builder, p->in);
    return gp_lower_distance(builder, gp_lower_bits(builder, in, GP_BITS_NONZERO, NULL), &in->image,
                             gp_per_of(&in->image, p->per));
}

const gp_node_type gp_node_distance = {
    .name = "distance",
    .group = GP_GROUP_OBJECTS,
    .summary = "Distance from each pixel to the background.",
    .rules = "The exact Euclidean distance to the nearest zero, as `float32`. It is in x pixels: "
             "steps along y and z are scaled by the calibration, and count as 1 where that is "
             "unknown. What lies outside the image is not background. A plane or volume with no "
             "zero has the length of its diagonal everywhere.",
    .equivalent = "scipy.ndimage.distance_transform_edt",
    .example = "{op: distance, in: mask}",
    .params = params,
    .params_size = sizeof(distance_params),
    .lower = distance_lower,
};
