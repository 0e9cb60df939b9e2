/* Runs a chain of commands that work by rows. */
#ifndef GP_CPU_STRIPS_H
#define GP_CPU_STRIPS_H

#include "engine/backend/backend.h"

bool gp_strips_run(const gp_command_list *list, gp_isa isa, gp_pool *pool, gp_error *error);

#endif
