/* Which wildcards each node of a batch depends on, and so when it is computed. This follows from
 * the graph alone, so a run that has only records to go by knows it too. */
#ifndef GP_TABLE_SCOPE_H
#define GP_TABLE_SCOPE_H

#include "engine/node/param.h"

enum { GP_MOST_WILDCARDS = 16 };

/* The wildcards of a graph, in the order of their first use. */
typedef struct {
    const char *names[GP_MOST_WILDCARDS];
    int count;
} gp_wildcards;

/* The masks have a bit for each wildcard. */
typedef struct {
    unsigned depends;
    unsigned columns; /* of a table: those that it has as columns */
    unsigned unsaved; /* of a node that saves one: those that it writes only on request */
    bool is_pooled;   /* a table that takes several data sets at once */
    bool is_mixed;    /* one whose rows do not come data set by data set */
    bool has_images;  /* it is made of images, and not only of tables from files */

    bool is_per_data_set;   /* data sets need it */
    bool is_gathered;       /* they put it in their records, for the end */
    bool is_at_end;         /* it is needed when the tables are collected */
    bool needs_all_columns; /* then, and not only those that some node names */
} gp_node_scope;

/* All zero outside a batch. */
typedef struct {
    gp_wildcards wildcards;
    gp_node_scope *nodes;
} gp_scopes;

static inline gp_node_scope gp_scope_of(const gp_scopes *scopes, int node) {
    return scopes->wildcards.count ? scopes->nodes[node] : (gp_node_scope){.is_per_data_set = true};
}

static inline unsigned gp_all_wildcards(const gp_wildcards *wildcards) {
    return (1U << wildcards->count) - 1;
}

/* The name of its column. One named like an axis or `label` keeps its braces. */
const char *gp_wildcard_column(const gp_wildcards *wildcards, int wildcard);

/* The bit of the wildcard whose column has that name, or 0. */
unsigned gp_wildcard_bit(const gp_wildcards *wildcards, const char *column);

/* Marks a table as pooled if `by` does not tell its data sets apart. Returns the wildcards in `by`.
 */
unsigned gp_scope_group(gp_node_scope *scope, const gp_wildcards *wildcards, const gp_names *by);

#endif
