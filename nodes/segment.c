#include "nodes/segment.h"

#include "kernels/segment/label.h"
#include "nodes/tiled/stitches.h"

#include <math.h>

static int64_t rows_of(const gp_image *image, gp_per per) {
    return (int64_t)image->shape.y * (per == GP_PER_VOLUME ? image->shape.z : 1);
}

static bool is_within(const gp_image *image, gp_per per, int64_t limit) {
    int64_t pitch = GP_ROUND_UP((int64_t)image->shape.x, GP_GPU_PITCH);
    return rows_of(image, per) <= limit / pitch && pitch <= INT32_MAX / 2;
}

static void refit_lattice(void *args, gp_zyx size) {
    gp_lattice *lattice = args;
    lattice->depth = lattice->depth > 1 ? size.z : 1;
}

gp_tiling gp_lattice_tiling(const gp_image *image, gp_per per, int64_t limit) {
    return (gp_tiling){
        .is_local = true, .refit = refit_lattice, .is_too_large = !is_within(image, per, limit)};
}

gp_zyx gp_usual_halo(const gp_image *image, gp_per per) {
    double slices = fmin(ceil(GP_USUAL_HALO / gp_steps_in_x_pixels(image).z), GP_USUAL_HALO);
    return (gp_zyx){
        {per == GP_PER_VOLUME ? (int32_t)fmax(slices, 2) : 0, GP_USUAL_HALO, GP_USUAL_HALO}};
}

bool gp_check_item_size(gp_builder *builder, const gp_image *image, gp_per per, int64_t limit) {
    if (is_within(image, per, limit))
        return true;
    gp_reject(builder, "in",
              "a %s of %lld rows of %d samples is more than this node can index (%lld samples, "
              "with rows rounded up to a multiple of %d); make it smaller with 'select' or 'bin'",
              per == GP_PER_VOLUME ? "volume" : "plane", (long long)rows_of(image, per),
              image->shape.x, (long long)limit, GP_GPU_PITCH);
    return false;
}

gp_image gp_bits_like(const gp_image *image) {
    gp_image bits = gp_image_like(image, GP_U64);
    bits.shape.x = GP_CEIL_DIV(image->shape.x, 64);
    return bits;
}

gp_tiling gp_bits_tiling(const gp_image *image) {
    return (gp_tiling){.is_local = true,
                       .packing = {image->shape.x, 1, 64, 1},
                       .is_too_large = !is_within(image, GP_PER_PLANE, GP_MAX_RUN_SAMPLES)};
}

const gp_value *gp_lower_bits(gp_builder *builder, const gp_value *in, gp_bits_test test,
                              const gp_value *within) {
    if (!in)
        return NULL;
    gp_bits_args args = {.test = test, .masked = within != NULL};
    return gp_emit(builder, &(gp_step_spec){
                                .op = &gp_op_bits,
                                .out = gp_bits_like(&in->image),
                                .in = {{.value = in}, {.value = within}},
                                .inputs = 1 + args.masked,
                                .args = &args,
                                .args_bytes = sizeof args,
                                .local = true,
                                .tiling = gp_bits_tiling(&in->image),
                            });
}

const gp_value *gp_lower_components(gp_builder *builder, const gp_op *op, const gp_value *bits,
                                    gp_image out, gp_per per, bool diagonal) {
    gp_lattice lattice = {per == GP_PER_VOLUME ? out.shape.z : 1, diagonal};
    return gp_emit(
        builder,
        &(gp_step_spec){
            .op = op,
            .out = out,
            .in = {{.value = bits}},
            .inputs = 1,
            .args = &lattice,
            .args_bytes = sizeof lattice,
            .per_volume = per == GP_PER_VOLUME,
            .tiling = {.stitch = op == &gp_op_label ? gp_stitch_label : gp_stitch_fill_holes,
                       .is_too_large = !is_within(&out, per, GP_MAX_RUN_SAMPLES)},
        });
}

const gp_value *gp_lower_fitted(gp_builder *builder, const gp_value *value, gp_shape shape,
                                gp_per per) {
    if (!value)
        return NULL;
    gp_shape own = value->image.shape;
    own.z = per == GP_PER_VOLUME ? shape.z : own.z;
    own.y = shape.y;
    own.x = shape.x;
    return gp_lower_expand(builder, value, own);
}

bool gp_window_pixels(gp_builder *builder, const gp_param *param, gp_extent extent,
                      const gp_image *image, gp_per asked, double none, gp_pixels *pixels) {
    if (asked == GP_PER_VOLUME && image->shape.z == 1)
        extent.z = (gp_length){0};
    else if (asked == GP_PER_VOLUME && extent.plain)
        extent.z = extent.x;
    if (!gp_extent_pixels(builder, param, &extent, image, none, pixels))
        return false;
    if (asked == GP_PER_VOLUME || pixels->z == none)
        return true;
    gp_reject(
        builder, param->name,
        "'%s' reaches along z, but the node works in each plane by itself; give it 'per: volume'",
        param->name);
    return false;
}

void gp_warn_if_unthresholded(gp_builder *builder, gp_port port) {
    if (gp_input(builder, port)->image.dtype == GP_F32)
        gp_warn(builder, "in",
                "'%s' is a float32 image, in which all that is not zero counts as an object; "
                "`threshold` it first. If it was computed from labels, their numbers are lost "
                "here; `mask`, `expand` and `shrink` keep them",
                port.id);
}
