/* What the data sets of one run share. */
#ifndef GP_RUN_RUNTIME_H
#define GP_RUN_RUNTIME_H

#include "engine/batch/batch.h"
#include "engine/formats/io/outfile.h"
#include "engine/run/report.h"
#include "engine/run/run.h"
#include "engine/stream/stream.h"

typedef struct {
    const gp_graph *graph;
    const gp_run_options *options;
    const gp_observer *observer;
    gp_summary *summary;
    gp_log log; /* the observer's, with warnings also going to the report */
    gp_batch batch;
    gp_pool *pool;
    gp_trace trace;
    gp_report report;
    char *provenance;
    gp_file_source **shared_readers; /* by node: those that every data set reads */
    gp_phrase **shared_stamps;       /* by node, then by file: as they were when opened */
    pthread_mutex_t lock;            /* over `summary` and the observer's `progress` */
    atomic_bool interrupted;
} gp_runtime;

/* Counts work done, as a part of one data set, and fails if the run is interrupted. */
bool gp_runtime_advance(gp_runtime *runtime, int64_t planes, size_t bytes, double part,
                        gp_error *error);

void gp_runtime_note_output(gp_runtime *runtime, const char *path, uint64_t bytes);

#endif
