/* What an image file says of how it was made. */
#ifndef GP_RUN_PROVENANCE_H
#define GP_RUN_PROVENANCE_H

#include "engine/graph/graph.h"

/* The version and the resolved graph. Of a long graph, only the nodes that lead to `node`: a copy
 * of all in each output would grow with the square of their number. NULL if memory runs out. */
const char *gp_provenance_of(const gp_graph *graph, int node, gp_region *region);

#endif
