/* Rules that several nodes share. Those returning bool have called gp_reject when it is false. */
#ifndef GP_NODES_COMMON_H
#define GP_NODES_COMMON_H

#include "engine/node/builder.h"

#include <stddef.h>

#define GP_GROUP_FILES "Files"
#define GP_GROUP_FILTERS "Filters"
#define GP_GROUP_STACKS "Stacks and arithmetic"
#define GP_GROUP_OBJECTS "Objects"

/* The usual first row of a parameter table, for a struct with a gp_port named `in`. */
#define GP_PARAM_IN(type, text)                                                                    \
    { .name = "in", .kind = GP_PARAM_INPUT, .offset = offsetof(type, in), .help = (text) }

extern const char *const gp_border_names[]; /* by gp_border */
extern const char *const gp_per_names[];    /* plane and volume */

typedef struct {
    double z, y, x;
    double t; /* in frames */
} gp_pixels;

/* An extent in pixels of `image`, with `absent` on the axes that it leaves out. Physical lengths
 * are converted, rounded by the rule of `param` and held to its range. Rejects a unit without a
 * calibration, a length that rounds to no window, and a window along a Z of 1. */
bool gp_extent_pixels(gp_builder *builder, const gp_param *param, const gp_extent *extent,
                      const gp_image *image, double absent, gp_pixels *pixels);

/* For a node's cost: about how many pixels a length is, whatever the calibration. */
static inline double gp_likely_pixels(gp_length length) {
    enum { IN_A_MICROMETRE = 4 };
    return length.value * (length.physical ? IN_A_MICROMETRE : 1);
}

/* For a node that works along T: rejects one frame of several slices, which is how a movie loads
 * when its file does not say what it is. `id` names the image; NULL if it is the node's input. */
bool gp_check_frames(gp_builder *builder, const char *param, const char *id, const gp_image *image);

/* An image of the same shape and calibration that is no mask and no labels, and not `stretched`. */
gp_image gp_image_like(const gp_image *image, gp_dtype dtype);
gp_image gp_mask_like(const gp_image *image);
gp_image gp_labels_like(const gp_image *image, gp_per per);

/* A volume of one slice is a plane. */
gp_per gp_per_of(const gp_image *image, gp_per per);

/* Describes the inputs at `ports` taken together: their broadcast shape on all axes but those in
 * `ignored` (1 << gp_axis; they keep the first input's size), and the first calibration. Absent
 * ports are skipped. A mismatch is reported with both nodes and both shapes. */
bool gp_broadcast(gp_builder *builder, const gp_port *ports, int count, unsigned ignored,
                  gp_image *joint);

/* The labels at a port; anything else is rejected with advice on how to get labels. */
const gp_value *gp_input_labels(gp_builder *builder, const char *param, gp_port port);

/* For a filter: warns if the image at `port` is labels, whose numbers it would take for grey. */
void gp_warn_if_labels(gp_builder *builder, gp_port port);

/* For a node that pools the planes along `axes` (1 << gp_axis): warns if the image at `port` is
 * labels that were numbered in each of those planes by itself. */
void gp_warn_if_planes_mix(gp_builder *builder, const char *param, gp_port port, unsigned axes);

/* `value` repeated along its axes of size 1 up to `shape`; itself if nothing is to repeat. Steps
 * broadcast T, Z and C at no cost, so this is for Y and X, and for Z in steps per volume. */
const gp_value *gp_lower_expand(gp_builder *builder, const gp_value *value, gp_shape shape);

/* `value` in another type, rounded half to even and saturated, with a warning if that clips (an
 * error for labels), or if float32 rounds a label. Itself if it has that type. */
const gp_value *gp_lower_convert(gp_builder *builder, const gp_value *value, gp_dtype dtype);

/* The same for a type that the user chose: a label that float32 would round is an error too. */
const gp_value *gp_lower_retype(gp_builder *builder, const gp_value *value, gp_dtype dtype);

/* For a step that reads labels itself but gives float32: the same samples, with the warning that
 * gp_lower_convert would give. Other types are returned as they are. */
const gp_value *gp_lower_float_check(gp_builder *builder, const gp_value *value);

#endif
