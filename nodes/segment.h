/* The steps that the nodes for finding objects have in common. Each function returns NULL after an
 * error or when given a null value, and takes `per` as gp_per_of gives it. `bits` are masks as
 * kernels/segment/bits.h packs them. */
#ifndef GP_NODES_SEGMENT_H
#define GP_NODES_SEGMENT_H

#include "kernels/segment/bits.h"
#include "kernels/segment/flood.h"
#include "nodes/common.h"

/* The `per` row of a parameter table, for a struct with a gp_per of that name. */
#define GP_PARAM_PER_OBJECTS(type)                                                                 \
    {                                                                                              \
        .name = "per", .kind = GP_PARAM_CHOICE, .offset = offsetof(type, per),                     \
        .choices = gp_per_names, .fallback = "plane",                                              \
        .help = "Whether to work in each plane by itself, or through each Z stack."                \
    }

enum { GP_MAX_PEAK_WINDOW = 10001 };

/* Rejects planes or volumes of over `limit` samples, with rows counted as the GPU pads them, so
 * that a graph is valid on every back end or on none. */
bool gp_check_item_size(gp_builder *builder, const gp_image *image, gp_per per, int64_t limit);

/* That of a local step whose arguments start with a gp_lattice, and which has that limit. */
gp_tiling gp_lattice_tiling(const gp_image *image, gp_per per, int64_t limit);

/* The margin in which most objects end. */
gp_zyx gp_usual_halo(const gp_image *image, gp_per per);

/* gp_extent_pixels for a node that was `asked` to work per plane or volume. Per volume a plain
 * length covers z too, and a volume of one slice has no z to cover. */
bool gp_window_pixels(gp_builder *builder, const gp_param *param, gp_extent extent,
                      const gp_image *image, gp_per asked, double none, gp_pixels *pixels);

/* The length of a step along each axis; 1 where the calibration does not say. */
gp_pixels gp_steps_in_x_pixels(const gp_image *image);

/* For a node that measures distances. */
void gp_warn_if_no_z_step(gp_builder *builder, const gp_image *image, gp_per per);

/* For a node that numbers what is not zero: warns if the image at `port` is float32. */
void gp_warn_if_unthresholded(gp_builder *builder, gp_port port);

/* What the bits of `image` look like. */
gp_image gp_bits_like(const gp_image *image);
gp_tiling gp_bits_tiling(const gp_image *image);

/* The bits where `in` passes `test` (not GP_BITS_PEAK), and are set in `within` if that is given.
 */
const gp_value *gp_lower_bits(gp_builder *builder, const gp_value *in, gp_bits_test test,
                              const gp_value *within);

/* Emits an operation on the components of `bits`, whose arguments are a gp_lattice. */
const gp_value *gp_lower_components(gp_builder *builder, const gp_op *op, const gp_value *bits,
                                    gp_image out, gp_per per, bool diagonal);

/* `value` repeated to fill the planes or volumes of `shape`; steps broadcast the rest. */
const gp_value *gp_lower_fitted(gp_builder *builder, const gp_value *value, gp_shape shape,
                                gp_per per);

/* The bits of the samples of `in` over `above` that are the highest in a box, within `mask_bits`
 * unless that is NULL. `out` describes the labels that are to be made of them. */
const gp_value *gp_lower_peaks(gp_builder *builder, const gp_value *in, gp_pixels size,
                               double above, const gp_value *mask_bits, gp_image out);

/* The distance transform of `bits`, which were made from `image`. */
const gp_value *gp_lower_distance(gp_builder *builder, const gp_value *bits, const gp_image *image,
                                  gp_per per);

/* The watershed of `heights`; the lattice of `how` is filled in. `out` describes the labels, and
 * the inputs have been fitted to it. */
const gp_value *gp_lower_flood(gp_builder *builder, const gp_value *heights, gp_flood_args how,
                               const gp_value *seeds, const gp_value *mask_bits, gp_image out);

#endif
