/* Steps that describe the samples of a whole plane, volume or stack, for the nodes that need a
 * threshold, a contrast or statistics. Volumes and stacks stream through reductions. The results
 * have size 1 on the pooled axes, so they broadcast against the image. */
#ifndef GP_NODES_LEVELS_H
#define GP_NODES_LEVELS_H

#include "kernels/measure/levels/level.h"
#include "kernels/measure/levels/summary.h"
#include "nodes/common.h"

extern const char *const gp_scope_names[]; /* by gp_per */

/* A value of one row of `length` for each plane, volume or stack of `image`. */
gp_image gp_row_for_each(const gp_image *image, gp_per per, gp_dtype dtype, int32_t length);

const gp_value *gp_lower_summary(gp_builder *builder, const gp_value *in, gp_per per,
                                 gp_summary_args args);

/* An automatic threshold, which the run's report lists. `in` is not labels, here or below. */
const gp_value *gp_lower_level(gp_builder *builder, const gp_value *in, gp_per per,
                               gp_level_method method);

/* A gp_stats whose extremes leave out these shares of the samples. */
const gp_value *gp_lower_percentiles(gp_builder *builder, const gp_value *in, gp_per per,
                                     double below, double above);

#endif
