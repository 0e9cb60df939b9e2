/* What `run`, `check` and `plan` set up alike for a graph over files, and its data sets share. */
#ifndef GP_RUN_RUNTIME_H
#define GP_RUN_RUNTIME_H

#include "engine/run/report.h"
#include "engine/run/shares.h"

typedef enum { GP_TO_CHECK, GP_TO_PLAN, GP_TO_RUN } gp_purpose;

/* It must not move while it is open. */
typedef struct {
    gp_purpose purpose;
    const gp_graph *graph;
    const gp_run_options *options;
    const gp_observer *observer;
    gp_scope scope;
    gp_log log; /* the observer's, with each warning said once and put in the report */
    gp_text_set warnings;
    gp_trace trace;
    gp_report report;

    gp_batch batch;
    bool wants_gpu;
    gp_context *context;

    /* Once started. */
    gp_shares shares;
    gp_pipeline *pipeline;
    gp_placement placement; /* the most that a data set is offered */

    atomic_bool must_not_report; /* the report, the trace or the page would replace an input */
} gp_runtime;

/* Says a message of which the page has been told already. */
void gp_runtime_say(gp_runtime *runtime, gp_log_level level, const char *text);

/* These two log their errors. */

/* Finds the data sets and checks the outputs' names. Close the runtime whatever the status. */
gp_status gp_runtime_open(gp_runtime *runtime, gp_purpose purpose, const gp_graph *graph,
                          const gp_run_options *options, const gp_observer *observer);

/* Opens the back end, and the sources that all data sets read. `pending` is by data set, or NULL
 * for all. */
gp_status gp_runtime_start(gp_runtime *runtime, const bool *pending);

/* Once no data set is open: frees the pipeline. */
void gp_runtime_end_work(gp_runtime *runtime);

void gp_runtime_close(gp_runtime *runtime);

#endif
