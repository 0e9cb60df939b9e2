/* The choices that a run makes for the user: back end, threads, slots and budget. */
#ifndef GP_RUN_POLICY_H
#define GP_RUN_POLICY_H

#include "engine/batch/batch.h"
#include "engine/plan/plan.h"
#include "engine/run/options.h"

int gp_policy_threads(const gp_run_options *options);

/* Whether to try the GPU: on request, or where the job is large enough to repay its start. */
bool gp_policy_wants_gpu(const gp_batch *batch, const gp_run_options *options);

/* The pool's size. Threads that drive a GPU mostly sleep, so it gets a few more. */
int gp_policy_pool_threads(const gp_run_options *options, gp_backend_kind backend);

/* How many data sets to work on side by side: one for each thread, if their files can be open. */
int gp_policy_runners(const gp_batch *batch, const gp_run_options *options);

/* For one of `runners` that work side by side. `device_bytes` is what is free on the GPU. */
gp_plan_options gp_policy_plan(const gp_batch *batch, const gp_run_options *options,
                               gp_backend_kind backend, size_t device_bytes, int runners);

#endif
