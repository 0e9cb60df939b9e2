/* Colours as a graph spells them. */
#ifndef GP_GRAPH_COLORS_H
#define GP_GRAPH_COLORS_H

#include "engine/graph/tree.h"

extern const char *const gp_color_names[]; /* then NULL */

/* A case of gp_value_read. */
bool gp_read_colors(gp_parse *parse, const gp_param *param, const gp_yaml *item, gp_colors *colors);

#endif
