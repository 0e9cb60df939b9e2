/* The planner's phases, in order. Each returns false only when memory runs out. */
#ifndef GP_PLAN_PHASES_H
#define GP_PLAN_PHASES_H

#include "engine/plan/plan.h"

/* Groups the goals into passes. Normally goals that share a step share a pass. With `frugal`, each
 * reader of a resident value has it made afresh, in the order that finishes its planes soonest. */
bool gp_plan_form_passes(gp_plan *plan, bool frugal);

/* Cuts a pass into tiles of about `batch` planes. */
void gp_pass_cut(gp_pass *pass, int64_t batch);

/* Sizes each action over all tiles, orders the turns and gives out the stores' entries. */
bool gp_plan_schedule(gp_plan *plan);

/* Chains steps for the CPU. */
void gp_pass_chain(const gp_plan *plan, gp_pass *pass);

/* Lays out the arena, the staging memory and the descriptor. */
bool gp_pass_place(gp_plan *plan, gp_pass *pass);

/* Gives each block an offset so that no two in use at once overlap, and the arena's size. */
bool gp_blocks_pack(gp_block *blocks, int count, size_t *arena_bytes);
size_t gp_blocks_live_bytes(const gp_block *blocks, int count);

#endif
