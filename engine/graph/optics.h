/* A microscope's optics as a parameter. The reader is a case of gp_value_read. */
#ifndef GP_GRAPH_OPTICS_H
#define GP_GRAPH_OPTICS_H

#include "engine/graph/tree.h"

enum { GP_OPTICS_KEYS = 3 };

/* The keys of the map, each described as a parameter with its place in gp_optics. */
extern const gp_param gp_optics_keys[GP_OPTICS_KEYS];

bool gp_read_optics(gp_parse *parse, const gp_param *param, const gp_yaml *item, gp_optics *optics);

#endif
