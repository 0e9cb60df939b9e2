/* The graph's own parameters: `params`, the command line, and $name. */
#ifndef GP_GRAPH_SETTINGS_H
#define GP_GRAPH_SETTINGS_H

#include "engine/graph/tree.h"

typedef struct gp_settings gp_settings;

/* `params` may be NULL. Returns NULL only if memory runs out. */
gp_settings *gp_settings_read(gp_parse *parse, const gp_yaml *params,
                              const gp_graph_options *options);

bool gp_settings_has(const gp_settings *settings, const char *name);

/* A copy of `item` with parameters filled in; broken where that failed. In an expression each must
 * be a number, and is put in parentheses. */
gp_yaml gp_settings_fill(gp_settings *settings, const gp_yaml *item, bool expression);

/* Lists the final values in a sound graph, and warns of those that were set to no effect. */
void gp_settings_publish(const gp_settings *settings, gp_graph *graph);

#endif
