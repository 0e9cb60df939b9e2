/* Takes a run's data sets through the pipeline, several side by side. They go in rounds: in each,
 * all have the same back end and the same share of the budget. One whose plan needs a larger share,
 * or the CPU, waits for a later round. */
#ifndef GP_RUN_ROUNDS_H
#define GP_RUN_ROUNDS_H

#include "engine/run/job.h"

typedef enum { GP_OTHER_SHARD, GP_PENDING, GP_DONE, GP_HAS_FAILED } gp_dataset_state;

typedef struct {
    gp_tracker *tracker;
    gp_dataset_state *states; /* by data set */
    _Atomic gp_status status; /* of the first that failed */
    /* Outside a batch the job stays open, so that its outputs can still be retracted. */
    gp_job *only_job;
} gp_rounds;

/* Returns once none is pending or the run has stopped. The data sets' own errors are logged. */
bool gp_rounds_run(gp_rounds *rounds, gp_error *error);

bool gp_rounds_stopped(const gp_rounds *rounds);

#endif
