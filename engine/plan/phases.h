/* The planner's phases, in order. Each fails only when memory runs out. */
#ifndef GP_PLAN_PHASES_H
#define GP_PLAN_PHASES_H

#include "engine/plan/plan.h"

/* --- Residency. */

typedef struct {
    bool keeps; /* what is broadcast, or would be computed in pass after pass */
    bool keeps_shared;
    bool keeps_volumes; /* all that a later pass would compute or read again */
} gp_residency;

/* Whether the program holds whole volumes anyway, and goes through each in several passes before it
 * needs the next. */
bool gp_program_revisits_volumes(const gp_program *program);

/* A copy of the program, in `region`, with steps that keep values and with each step's stage. */
gp_program *gp_program_with_residency(const gp_program *program, const gp_residency *options,
                                      gp_region *region);

/* --- Grouping. */

typedef struct {
    int *at;
    int count;
} gp_int_list;

bool gp_int_list_add(gp_int_list *list, int number, gp_region *region);

/* Outputs and resident steps that are made together, because they share work. */
typedef struct {
    int stage;
    gp_int_list outputs, stored;
    gp_int_list steps;   /* all that it runs, in order */
    gp_int_list fetched; /* the resident steps that it reads */
    int *producers;      /* for each of those, the group that makes it */
} gp_group;

typedef struct {
    gp_group *at; /* a group's producers have lower stages */
    int count;
} gp_groups;

/* With `remakes`, each reader of a resident value has it made afresh, so that it is held briefly.
 */
bool gp_program_group(const gp_program *program, bool remakes, gp_region *region,
                      gp_groups *groups);

/* --- Passes. */

typedef struct {
    bool remakes; /* as the groups were formed; a reduction then finishes each result soonest */
    bool rings;   /* a window reads from a ring, filled by a pass of its own */
} gp_pass_style;

bool gp_plan_form_passes(gp_plan *plan, const gp_groups *groups, gp_pass_style style);

/* Whether neighbouring outputs share planes of that input along the axis. */
bool gp_window_slides(const gp_step_spec *spec, int input, gp_axis axis);

/* --- Slabs. */

void gp_pass_cut(gp_pass *pass, int64_t slab_planes);
bool gp_pass_choose_slabs(const gp_plan *plan, gp_pass *pass);

/* Whether a window crosses from slab to slab, so that planes are read or computed twice. */
bool gp_pass_repeats_halos(const gp_pass *pass);

/* --- Scheduling. */

/* Sizes each action over all slabs, orders the launches and gives out the stores' entries. Rings
 * get room for `overlap` launches to be in flight without waiting for one another, and kept
 * volumes for as many of those. */
bool gp_plan_schedule(gp_plan *plan, int overlap);

/* A stored plane, and the launches between which it is held. */
typedef struct {
    gp_stored_plane *plane;
    int64_t first, last;
} gp_lifetime;

/* Gives each plane an entry of the owner's. An entry rests for `slack` launches before it is used
 * again. */
bool gp_store_assign_entries(gp_resident_store *owner, const gp_lifetime *lifetimes, size_t count,
                             int64_t slack);

/* --- Placement. */

void gp_pass_chain(const gp_plan *plan, gp_pass *pass);

/* Lays out the arena, the staging memory and the index maps. */
bool gp_pass_place(gp_plan *plan, gp_pass *pass);

/* Adds the states of the pass's operations to the plan's resident memory. */
void gp_pass_place_states(gp_plan *plan, gp_pass *pass);

/* Gives each block an offset so that no two in use at once overlap, and the arena's size.
 * `live_bytes` is the most that are in use at once, which no packing can beat. */
bool gp_blocks_pack(gp_block *blocks, int count, size_t live_bytes, size_t *arena_bytes);

#endif
