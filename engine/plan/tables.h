/* Makes the tables of a graph's nodes: for checking, for one data set, or for a whole batch. */
#ifndef GP_PLAN_TABLES_H
#define GP_PLAN_TABLES_H

#include "engine/graph/graph.h"
#include "engine/table/lookup.h"

typedef struct {
    const gp_graph *graph;
    const gp_scopes *scopes;
    const char *const *values; /* by wildcard; NULL unless it is for one data set */
    const gp_table **tables;   /* by node: those made so far */
    gp_table_store *store;
    gp_pool *pool;
    const gp_log *log;
    bool is_check;
} gp_table_work;

/* All return NULL after an error, which has the node's place. */

/* Runs the node's table operation. */
const gp_table *gp_work_run(const gp_table_work *work, int node, gp_error *error);

/* The node's table, from the rows that its step or its file has given. `image` describes those. */
const gp_table *gp_work_adopt(const gp_table_work *work, int node, const gp_table *bare,
                              const gp_image *image, gp_error *error);

/* The same, reading the rows from a source; with `is_check`, none. */
const gp_table *gp_work_read(const gp_table_work *work, int node, gp_source *source,
                             gp_error *error);

gp_source *gp_work_look_up(const gp_table_work *work, int node, const gp_lookup_spec *spec,
                           gp_error *error);

/* For a join: warns of the rows that had no match. `counts` is by input. */
void gp_work_warn_of_matches(const gp_table_work *work, int node, const gp_match_count *counts);

#endif
