/* One data set, from its files to its outputs and its resume record. */
#ifndef GP_RUN_JOB_H
#define GP_RUN_JOB_H

#include "engine/run/runtime.h"

/* Takes data sets one after another, and keeps its plan and recorded programs while their shapes
 * stay the same. Set the first three members and zero the rest. */
typedef struct {
    gp_runtime *runtime;
    gp_backend *backend;
    gp_plan_options options;
    gp_text key;
    gp_plan *plan;
    gp_stream *stream;
} gp_runner;

/* Errors are logged. `too_large` is set, with nothing done, if a tentative plan did not fit. */
gp_status gp_runner_run(gp_runner *runner, const gp_dataset *dataset, bool *too_large);
void gp_runner_release(gp_runner *runner);

#endif
