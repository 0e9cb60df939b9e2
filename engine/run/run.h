/* Runs a graph over all of its data sets. */
#ifndef GP_RUN_RUN_H
#define GP_RUN_RUN_H

#include "engine/base/thread.h"
#include "engine/run/options.h"
#include "engine/stream/trace.h"

typedef struct {
    int datasets, finished, skipped, failed; /* this shard's; `finished` includes the other two */
    bool is_batch;
    int64_t planes;
    uint64_t bytes_read, bytes_written;
    double fraction, seconds;
} gp_progress;

typedef struct {
    gp_progress progress;
    char backend[128];
    int output_count;
    gp_text outputs;     /* with commas between; empty if there are many */
    gp_text failures;    /* the data sets that failed, a line each */
    gp_stage bound;      /* the stage that the others waited for */
    bool tables_pending; /* a shard leaves the collected tables to a later run */
} gp_summary;

typedef struct {
    const gp_log *log;
    void *context;
    /* Optional, and never called twice at once. */
    void (*progress)(void *context, const gp_progress *progress);
    const gp_cancel_flag *cancel; /* optional */
    /* Optional: after each of gp_run_file's runs. `setting` is NULL outside a sweep. */
    void (*finished)(void *context, const char *setting, const gp_summary *summary,
                     gp_status status);
} gp_observer;

/* Reads the graph and runs it, for each setting of a sweep, and writes the page. Errors are logged.
 */
gp_status gp_run_file(const char *path, const gp_run_options *options, const gp_observer *observer);

/* One run, whatever `sweeps` says. Errors are logged. Free `summary` whatever the status. */
gp_status gp_run_graph(const gp_graph *graph, const gp_run_options *options,
                       const gp_observer *observer, gp_summary *summary);
void gp_summary_free(gp_summary *summary);

#endif
