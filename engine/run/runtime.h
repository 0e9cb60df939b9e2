/* What `run`, `check` and `plan` set up alike for a graph over files, and its data sets share. */
#ifndef GP_RUN_RUNTIME_H
#define GP_RUN_RUNTIME_H

#include "engine/batch/record.h"
#include "engine/pipeline/pipeline.h"
#include "engine/run/report.h"

typedef enum { GP_TO_CHECK, GP_TO_PLAN, GP_TO_RUN } gp_purpose;

typedef struct {
    gp_file_source *file; /* NULL unless every data set reads the same */
    gp_recorded_source recorded;
} gp_shared_source;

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
    gp_shared_source *shared; /* by node */
    gp_pipeline *pipeline;
    gp_placement placement; /* the most that a data set is offered */

    atomic_bool must_not_report; /* the report or the trace would replace an input */
} gp_runtime;

/* These two log their errors. */

/* Finds the data sets and checks the outputs' names. Close the runtime whatever the status. */
gp_status gp_runtime_open(gp_runtime *runtime, gp_purpose purpose, const gp_graph *graph,
                          const gp_run_options *options, const gp_observer *observer);

/* Opens the shared sources and the back end, for `pending` data sets. */
gp_status gp_runtime_start(gp_runtime *runtime, int pending);

void gp_runtime_close(gp_runtime *runtime);

#endif
