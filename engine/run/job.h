/* One data set, from its files to its outputs and its resume record. */
#ifndef GP_RUN_JOB_H
#define GP_RUN_JOB_H

#include "engine/run/inputs.h"
#include "engine/run/outputs.h"

/* It must not move while it is open. */
typedef struct {
    gp_tracker *tracker;
    const gp_dataset *dataset;
    gp_inputs inputs;
    gp_outputs outputs;
    gp_record_writer *record;
} gp_job;

/* Runs the data set where `placement` says. If its plan needs another placement, nothing is done,
 * and `placement` becomes that one. Errors are logged. Close the job whatever the status. */
gp_status gp_job_run(gp_job *job, gp_tracker *tracker, const gp_dataset *dataset,
                     gp_placement *placement);
void gp_job_close(gp_job *job);

#endif
