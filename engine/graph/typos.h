/* Mistakes that are valid YAML but mean something else. Each is reported, and the value that it
 * spoils is marked as broken. */
#ifndef GP_GRAPH_TYPOS_H
#define GP_GRAPH_TYPOS_H

#include "engine/graph/tree.h"

void gp_typos_check_quotes(gp_parse *parse, gp_yaml *item);
void gp_typos_check_entry(gp_parse *parse, gp_entry *entry);

/* Drops stray and duplicate keys and sorts the rest. False only if memory runs out. */
bool gp_typos_check_map(gp_parse *parse, gp_yaml *map, bool braces);

#endif
