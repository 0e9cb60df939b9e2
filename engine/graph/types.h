/* Looking things up in a registry and in a node type. */
#ifndef GP_GRAPH_TYPES_H
#define GP_GRAPH_TYPES_H

#include "engine/node/node.h"

/* The error for an unknown name says what may have been meant. */
const gp_node_type *gp_type_find(const gp_node_type *const *types, const char *name,
                                 gp_error *error);

int gp_type_param_count(const gp_node_type *type);
int gp_type_param_index(const gp_node_type *type, const char *name); /* -1 if there is none */
bool gp_param_is_required(const gp_param *param);

#endif
