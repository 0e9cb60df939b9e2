/* An action as its operation sees it. */
#ifndef GP_PLAN_CALL_H
#define GP_PLAN_CALL_H

#include "engine/plan/plan.h"

/* Where a slot's memory is, on the host or on the device. */
typedef struct {
    char *arena, *descriptor, *resident;
} gp_memory;

/* An image's layout on the plan's back end, with no data. */
gp_view gp_plan_view(const gp_plan *plan, const gp_image *image);

/* With a null `memory`, only the sizes are filled in. A value inside a chain has no `data`. */
gp_call gp_plan_call(const gp_plan *plan, const gp_pass *pass, int action, const gp_memory *memory);

/* Puts every step's constants where gp_plan_call expects them in resident memory. */
void gp_plan_write_constants(const gp_plan *plan, char *to);

#endif
