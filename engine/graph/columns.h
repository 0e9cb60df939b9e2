/* Reads the kinds of parameter that speak of a table's columns. Each reports its own errors. */
#ifndef GP_GRAPH_COLUMNS_H
#define GP_GRAPH_COLUMNS_H

#include "engine/graph/tree.h"

bool gp_read_formula(gp_parse *parse, const gp_param *param, const gp_yaml *item,
                     gp_formula *formula);
bool gp_read_formulas(gp_parse *parse, const gp_param *param, const gp_yaml *item,
                      gp_formulas *formulas);
bool gp_read_names(gp_parse *parse, const gp_param *param, const gp_yaml *item, gp_names *names);

#endif
