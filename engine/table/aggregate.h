/* The functions of a formula that look at the other rows of a group. Rows are taken in order, so a
 * result depends neither on the threads nor on the budget. */
#ifndef GP_TABLE_AGGREGATE_H
#define GP_TABLE_AGGREGATE_H

#include "engine/table/op.h"

/* A cell for each group. `values` is NULL for count(), and holds text only for count, first and
 * last. */
const gp_cell *gp_aggregate(gp_table_call *call, const gp_form *form, const gp_row_groups *groups,
                            const gp_column_data *values);

const gp_column_data *gp_previous(gp_table_call *call, const gp_row_groups *groups,
                                  const gp_column_data *values);

/* --- Between aggregate.c and percentile.c. */

typedef struct {
    const int32_t *groups; /* by row */
    const gp_cell *cells;
    int count, chunk;
} gp_grouped_chunk;

typedef bool gp_chunk_visitor(void *context, const gp_grouped_chunk *chunk, gp_error *error);

bool gp_visit_chunks(const gp_row_groups *groups, const gp_column_data *values,
                     gp_chunk_visitor *visit, void *context, gp_error *error);

/* `results` comes with each group's number of values, and is given their percentile. */
bool gp_group_percentiles(gp_table_call *call, const gp_row_groups *groups,
                          const gp_column_data *values, double percent, gp_cell *results);

#endif
