/* From an item to the field of a node's parameter. */
#ifndef GP_GRAPH_VALUES_H
#define GP_GRAPH_VALUES_H

#include "engine/graph/tree.h"

void gp_value_set_absent(const gp_param *param, void *field);

/* What `field` points to afterwards is in the graph's region. Ports get their ids only. */
bool gp_value_read(gp_parse *parse, const gp_param *param, const gp_yaml *item, void *field);

/* The ports in a field; none for most kinds. */
gp_ports gp_value_ports(const gp_param *param, void *field);

#endif
