/* The registry, described for people and for editors, in the same way under every locale. */
#ifndef GP_GRAPH_REFERENCE_H
#define GP_GRAPH_REFERENCE_H

#include "engine/base/text.h"

void gp_reference_list(gp_text *out);
bool gp_reference_node(const char *name, gp_text *out, gp_error *error);
void gp_reference_markdown(gp_text *out); /* docs/nodes.md */
void gp_reference_schema(gp_text *out);   /* JSON Schema of a graph file */

#endif
