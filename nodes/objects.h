/* Steps that the nodes on labels share. */
#ifndef GP_NODES_OBJECTS_H
#define GP_NODES_OBJECTS_H

#include "kernels/measure/objects/each_object.h"
#include "nodes/common.h"

/* What the operations on `labels` take as their second input. */
const gp_value *gp_lower_extents(gp_builder *builder, const gp_value *labels);

const gp_value *gp_lower_each_object(gp_builder *builder, const gp_value *labels,
                                     gp_each_object_args args);

#endif
