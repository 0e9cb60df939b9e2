/* The kinds of parameter that are made of numbers. Each reader is a case of gp_value_read. */
#ifndef GP_GRAPH_NUMBERS_H
#define GP_GRAPH_NUMBERS_H

#include "engine/graph/tree.h"

/* Inclusive, and infinite where there is no limit. */
typedef struct {
    double min, max;
    bool whole, odd;
} gp_limits;

/* What each number in a parameter must be; for an extent, each length in pixels. */
gp_limits gp_limits_of(const gp_param *param);
gp_phrase gp_limits_phrase(gp_limits limits); /* "an odd number from 1 to 101" */

bool gp_read_int(gp_parse *parse, const gp_param *param, const gp_yaml *item, int64_t *value);
bool gp_read_number(gp_parse *parse, const gp_param *param, const gp_yaml *item, double *value);
bool gp_read_extent(gp_parse *parse, const gp_param *param, const gp_yaml *item, gp_extent *extent);
bool gp_read_numbers(gp_parse *parse, const gp_param *param, const gp_yaml *item,
                     gp_numbers *numbers);
bool gp_read_ranges(gp_parse *parse, const gp_param *param, const gp_yaml *item,
                    gp_numbers *ranges);
bool gp_read_indices(gp_parse *parse, const gp_param *param, const gp_yaml *item,
                     gp_indices *indices);
bool gp_read_sizes(gp_parse *parse, const gp_param *param, const gp_yaml *item, int32_t *sizes);

#endif
