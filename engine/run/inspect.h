/* `gpipe check` and `gpipe plan`: they read headers, and need no GPU. Errors are logged. */
#ifndef GP_RUN_INSPECT_H
#define GP_RUN_INSPECT_H

#include "engine/plan/plan.h"
#include "engine/run/run.h"

/* Lists each node's shape, and the data sets. */
gp_status gp_check_graph(const gp_graph *graph, const gp_run_options *options, const gp_log *log,
                         gp_text *out);

/* Prints the plan that a run would use for its first data set. */
gp_status gp_plan_graph(const gp_graph *graph, const gp_run_options *options, const gp_log *log,
                        void (*print)(const gp_plan *plan, gp_text *out), gp_text *out);

/* The same checks, with no listing. Sets `has_sound_sets` if any data set passes them. */
gp_status gp_check_quietly(const gp_graph *graph, const gp_run_options *options,
                           const gp_observer *observer, bool *has_sound_sets);

#endif
