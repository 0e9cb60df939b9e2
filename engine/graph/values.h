/* From an item to the field of a node's parameter. */
#ifndef GP_GRAPH_VALUES_H
#define GP_GRAPH_VALUES_H

#include "engine/graph/tree.h"

void gp_value_set_absent(const gp_param *param, void *field);

/* What `field` points to afterwards is in the graph's region. Ports get their ids only. */
bool gp_value_read(gp_parse *parse, const gp_param *param, const gp_yaml *item, void *field);

/* For the readers of the kinds. */
bool gp_need_text(gp_parse *parse, const gp_param *param, const gp_yaml *item);
bool gp_read_text(gp_parse *parse, const gp_param *param, const gp_yaml *item, const char **text);
/* An expression with one space for each blank or line end outside quotes, so that columns stay as
 * they are. */
const char *gp_with_plain_spaces(gp_parse *parse, const char *text);

#endif
