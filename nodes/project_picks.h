/* The projections that pick among the samples along T or Z, and do not add them up. */
#ifndef GP_NODES_PROJECT_PICKS_H
#define GP_NODES_PROJECT_PICKS_H

#include "nodes/common.h"

const gp_value *gp_lower_percentile_along(gp_builder *builder, const gp_value *in, gp_axis axis,
                                          double percent);

const gp_value *gp_lower_best_along(gp_builder *builder, gp_port in, gp_port score, gp_axis axis);

#endif
