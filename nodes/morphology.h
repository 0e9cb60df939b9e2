/* Morphology for other nodes to build on. */
#ifndef GP_NODES_MORPHOLOGY_H
#define GP_NODES_MORPHOLOGY_H

#include "nodes/common.h"

/* The maximum over a box of whole, positive sizes (1 on an axis for no window), as `dilate` gives
 * it. The result is described as `in` is, and is `in` itself if the box is one sample. */
const gp_value *gp_lower_dilate_box(gp_builder *builder, const gp_value *in, gp_pixels size);

#endif
