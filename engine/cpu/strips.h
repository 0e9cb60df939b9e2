/* Runs a chain of steps that work by rows. */
#ifndef GP_CPU_STRIPS_H
#define GP_CPU_STRIPS_H

#include "engine/base/pool.h"
#include "engine/plan/call.h"

/* The actions from `first` to its chain's end; `calls` has one for each action of the pass. */
bool gp_strips_run(const gp_pass *pass, const gp_call *calls, int first, gp_isa isa, gp_pool *pool,
                   gp_error *error);

#endif
