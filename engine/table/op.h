/* What a table node works with. Its operation makes a table of tables, on the host. A graph is
 * checked by running each on tables that have their columns but no rows. */
#ifndef GP_TABLE_OP_H
#define GP_TABLE_OP_H

#include "engine/base/log.h"
#include "engine/table/groups.h"
#include "engine/table/scope.h"

typedef struct {
    const void *params;
    const gp_table *const *in; /* for the ports of the node's first parameter */
    const gp_port *ports;
    int inputs;

    const gp_wildcards *wildcards;
    gp_node_scope scope;
    gp_table_store *store; /* for all that it makes */
    gp_pool *pool;
    bool is_check;     /* the time for warnings that the rows play no part in */
    const gp_log *log; /* which adds the node's place */

    gp_error *error;
    const char *param; /* that the error should point at; NULL for the node */
} gp_table_call;

struct gp_table_op {
    /* Optional. `scope` comes as the union of the inputs', and is changed to the output's. */
    void (*scope)(const void *params, const gp_wildcards *wildcards, const gp_node_scope *nodes,
                  gp_node_scope *scope);
    /* Returns NULL after setting the call's error. */
    const gp_table *(*run)(gp_table_call *call);
    bool keeps_only_named; /* the columns that its parameters do not name make no difference */
};

/* Sets the call's error to GP_INVALID. Returns NULL. */
void *gp_table_reject(gp_table_call *call, const char *param, const char *format, ...)
    GP_PRINTF(3, 4);

/* The position of a column of `table`, which messages call `id`. If it has none of that name, the
 * error lists those that it has, and the result is -1. */
int gp_table_column(gp_table_call *call, const char *param, const char *id, const gp_table *table,
                    const char *name);

/* The same for each of `names`, in the call's first input. `at` is NULL after an error. */
gp_keys gp_table_keys(gp_table_call *call, const char *param, const gp_names *names);

/* The axis that a column is named after; GP_AXES if none. */
gp_axis gp_column_axis(const char *name);

/* Whether the two hold labels that different nodes have numbered. */
bool gp_numbered_apart(const char *first, const char *second);

/* Of groups that lack a data set which has failed, or that mix the labels of several. */
void gp_warn_of_groups(const gp_table_call *call, const gp_row_groups *groups);

void gp_match_count_add_example(gp_match_count *count, const char *example);
void gp_match_count_merge(gp_match_count *into, const gp_match_count *from);

/* Says nothing if every row had its match. The ids are of the first table and the later one. */
void gp_match_count_warn(const gp_match_count *count, const char *first, const char *later,
                         const gp_log *log);

#endif
