/* The Gaussian blur, for nodes that smooth their input first. */
#ifndef GP_NODES_BLUR_H
#define GP_NODES_BLUR_H

#include "nodes/common.h"

enum { GP_MAX_SIGMA = 250 /* pixels */ };

/* `in` blurred with the nearest border and the default radius, as float32. A sigma of 0 leaves
 * that axis alone. Gives NULL for a null `in`. */
const gp_value *gp_lower_blur(gp_builder *builder, const gp_value *in, gp_pixels sigma);

#endif
