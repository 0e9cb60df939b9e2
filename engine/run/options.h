/* How a graph is to be run. */
#ifndef GP_RUN_OPTIONS_H
#define GP_RUN_OPTIONS_H

#include "engine/graph/graph.h"

typedef enum { GP_CHOICE_AUTO, GP_CHOICE_CUDA, GP_CHOICE_CPU } gp_backend_choice;

/* All zero is the default. */
typedef struct {
    gp_graph_options graph; /* its `keep` lists the nodes to dump */
    gp_backend_choice backend;
    int device, threads;
    int slab_planes; /* --batch */
    size_t memory;
    bool no_reuse, no_graph, sync, keep_going, resume;
    bool may_map; /* see gp_write_options */
    int shard, shards;
    const char *const *only; /* each NAME=VALUE,VALUE... */
    int only_count;
    const char *report, *trace;
} gp_run_options;

#endif
