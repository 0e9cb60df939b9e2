/* What the linear filters' nodes share. As with gp_emit, a null input gives NULL. */
#ifndef GP_NODES_LINEAR_H
#define GP_NODES_LINEAR_H

#include "kernels/common/sample.h"
#include "nodes/common.h"

enum { GP_MAX_RADIUS = 1000 };

/* A symmetric filter along one axis: the sum of its 2 * radius + 1 taps, over `divisor`. */
typedef struct {
    int radius;
    float divisor;
    float weights[2 * GP_MAX_RADIUS + 1];
} gp_filter;

#define GP_PARAM_BORDER(type)                                                                      \
    {                                                                                              \
        .name = "border", .kind = GP_PARAM_CHOICE, .offset = offsetof(type, border),               \
        .choices = gp_border_names, .fallback = "nearest",                                         \
        .help = "What lies outside the image, beside a row `abc`: `aaa` (`nearest`), `cba` "       \
                "(`reflect`), `cb` (`mirror`) or zeros (`constant`)."                              \
    }

/* `in` in a type that the filters read: labels become float32. */
const gp_value *gp_lower_filterable(gp_builder *builder, const gp_value *in);

/* Emits `step`, which lacks its input and output, as a filter from `in` to float32. It has
 * its `halo_y`, and its tiling's halo along X. */
const gp_value *gp_emit_filter(gp_builder *builder, const gp_value *in, gp_step_spec step);

/* Along Z or T. Gives `in` itself if the radius is 0. */
const gp_value *gp_lower_zfilter(gp_builder *builder, const gp_value *in, gp_axis axis,
                                 const gp_filter *z, gp_border border);

/* Always gives float32. */
const gp_value *gp_lower_separable(gp_builder *builder, const gp_value *in, const gp_filter *y,
                                   const gp_filter *x, gp_border border);

#endif
