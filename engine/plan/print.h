/* A plan for people, for scripts and for Graphviz. */
#ifndef GP_PLAN_PRINT_H
#define GP_PLAN_PRINT_H

#include "engine/plan/plan.h"

void gp_plan_text(const gp_plan *plan, gp_text *out);
void gp_plan_json(const gp_plan *plan, gp_text *out);
void gp_plan_dot(const gp_plan *plan, gp_text *out);

#endif
