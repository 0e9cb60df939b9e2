/* Steps that the nodes on labels share. */
#ifndef GP_NODES_OBJECTS_H
#define GP_NODES_OBJECTS_H

#include "kernels/measure/objects/each_object.h"
#include "kernels/measure/objects/measure.h"
#include "nodes/common.h"

/* What the operations on `labels` take as their second input. */
const gp_value *gp_lower_extents(gp_builder *builder, const gp_value *labels);

const gp_value *gp_lower_each_object(gp_builder *builder, const gp_value *labels,
                                     gp_each_object_args args);

/* The pixels of a plane, or the voxels of a volume. */
int64_t gp_item_samples(gp_shape shape, bool per_volume);

/* Rejects the node `id`, read by `param`, if the sums over an object could overflow. */
bool gp_check_measurable(gp_builder *builder, const char *param, const char *id, gp_shape shape,
                         bool per_volume);

/* Starts a step of gp_op_measure on `labels`, which have been broadcast with its other inputs to
 * `joint`. Its args are for the caller to add. */
gp_step_spec gp_measure_step(gp_builder *builder, const gp_value *labels, const gp_image *joint,
                             bool per_volume);

/* A further input of such a step, repeated along Y and X if it must be. */
const gp_value *gp_measure_input(gp_builder *builder, const gp_step_spec *step,
                                 const gp_value *value);

/* Sizes the raw rows of `table`, and the portions for items of this shape and at most this many
 * objects. */
void gp_measure_portions(gp_shape shape, int64_t most_objects, gp_measure_args *args,
                         gp_table_spec *table);

/* With `value`, each object painted with that of its row. Without, the objects that have a row. */
const gp_value *gp_lower_lookup(gp_builder *builder, const gp_value *labels, gp_port table,
                                const gp_formula *value);

#endif
