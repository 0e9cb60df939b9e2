/* The choices that a run makes for the user: the back end, and how many data sets at once. */
#ifndef GP_RUN_POLICY_H
#define GP_RUN_POLICY_H

#include "engine/batch/batch.h"
#include "engine/run/options.h"

/* Whether to try the GPU: on request, or where the job is large enough to repay its start. */
bool gp_policy_wants_gpu(const gp_batch *batch, const gp_run_options *options);

/* How many data sets to work on side by side: one for each thread, if their files can be open. */
int gp_policy_runners(const gp_batch *batch, int threads);

#endif
