/* How a graph is to be run. */
#ifndef GP_RUN_OPTIONS_H
#define GP_RUN_OPTIONS_H

#include "engine/pipeline/context.h"
#include "engine/report/html.h"
#include "engine/run/caller.h"

typedef enum { GP_CHOICE_AUTO, GP_CHOICE_CUDA, GP_CHOICE_CPU } gp_backend_choice;

enum { GP_MOST_THREADS = 4096, GP_MOST_DEVICE = 1023 };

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
    const char *report, *trace, *html;
    const char *const *sweeps; /* each NAME=VALUE,VALUE... */
    int sweep_count;
    gp_caller *caller; /* NULL for the command line */

    /* What gp_run_file sets for each of its runs. */
    const char *folder;   /* goes before each output's name */
    gp_context **context; /* the run makes it if there is none yet, and leaves it open */
    gp_html *page;
    gp_noted_run *notes;
} gp_run_options;

/* Read `backend` and `memory` as people type them. The messages have `option` as their subject. */
bool gp_backend_choice_scan(const char *option, const char *text, gp_backend_choice *choice,
                            gp_error *error);
bool gp_bytes_scan(const char *option, const char *text, size_t *bytes, gp_error *error);

#endif
