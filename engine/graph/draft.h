/* The nodes of a file while they are being checked. They are sorted by id, and until the running
 * order is known, a port refers to a node by its position here. */
#ifndef GP_GRAPH_DRAFT_H
#define GP_GRAPH_DRAFT_H

#include "engine/base/words.h"
#include "engine/graph/settings.h"

typedef struct {
    gp_node node;    /* with no type if its `op` is faulty */
    void *params;    /* node.params, without the const */
    int *inputs;     /* node.inputs, likewise */
    gp_yaml *values; /* one for each parameter, with $names filled in; broken if absent */
} gp_draft;

typedef struct {
    gp_draft *at;
    int count;
} gp_drafts;

/* Reads and connects the nodes, as far as they are sound. False if that left nothing to check. */
bool gp_drafts_read(gp_parse *parse, gp_settings *settings, const gp_node_type *const *types,
                    const gp_yaml *nodes, gp_drafts *drafts);

int gp_drafts_find(const gp_drafts *drafts, const char *id); /* -1 if there is none */
gp_guess gp_drafts_guess(const gp_parse *parse, const gp_drafts *drafts, const char *id);

/* Reports cycles. If the whole file is sound, returns the drafts' positions in running order, with
 * the used ones marked and first; otherwise NULL. */
const int *gp_drafts_order(gp_parse *parse, gp_drafts *drafts, const gp_graph_options *options);

/* The used nodes and the graph's constraints, as a graph file in the graph's region, or NULL. */
const char *gp_drafts_resolved(gp_parse *parse, const gp_drafts *drafts, const int *order,
                               const gp_graph *graph);

#endif
