/* An action as its operation sees it. */
#ifndef GP_PLAN_CALL_H
#define GP_PLAN_CALL_H

#include "engine/plan/plan.h"

/* Where a slot's memory is on the back end. */
typedef struct {
    char *arena, *maps, *resident;
    char **lent; /* NULL, or by block: NULL, or memory that stands in for it */
} gp_memory;

/* An image's layout on the plan's back end, with no data. */
gp_view gp_plan_view(const gp_plan *plan, const gp_image *image);

char *gp_block_data(const gp_pass *pass, int block, const gp_memory *memory); /* takes GP_NONE */

size_t gp_store_bytes(const gp_plan *plan, int store);

/* With a null `memory`, only the sizes are filled in. A value inside a chain has no `data`. */
gp_call gp_plan_call(const gp_plan *plan, const gp_pass *pass, int action, const gp_memory *memory);

/* For a host step, from where a slot's planes and index maps are in host memory. */
gp_call gp_plan_host_call(const gp_pass *pass, int action, char *host, char *maps);

/* For the back end, in a list of commands that starts at action `first`. */
gp_command gp_plan_command(const gp_plan *plan, const gp_pass *pass, int action, int first,
                           const gp_memory *memory);

/* Puts every step's constants where gp_plan_call expects them in resident memory. */
void gp_plan_write_constants(const gp_plan *plan, char *to);

#endif
