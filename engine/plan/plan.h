/* A program cut into passes and launches, with every buffer placed. Making one needs no GPU.
 *
 * A pass is a set of goals (files to write, resident values to make) and the steps that lead to
 * them. Its goals' planes are cut into tiles. A turn launches one pass on one tile: the reach of
 * the steps, followed backwards, says which planes of each value it needs. */
#ifndef GP_PLAN_PLAN_H
#define GP_PLAN_PLAN_H

#include "engine/plan/program.h"

enum { GP_ARENA_ALIGNMENT = 256, GP_PLANE_AXES = 3 /* T, Z and C */, GP_MOST_CHAINED = 12 };

typedef enum {
    GP_ACTION_READ,    /* planes from a file */
    GP_ACTION_FETCH,   /* planes that an earlier pass left in a store; nothing is run */
    GP_ACTION_COMPUTE, /* a step whose output lies in the arena */
    GP_ACTION_STORE    /* a step whose output lies in a store */
} gp_action_kind;

/* One step's part in one pass. */
typedef struct {
    gp_action_kind kind;
    const gp_step *step;
    int in[GP_MAX_INPUTS]; /* earlier actions */
    int store;
    bool is_output;

    /* The most that any turn needs. */
    int32_t planes, items, span[GP_MAX_INPUTS];
    bool aligned[GP_MAX_INPUTS]; /* in every turn, item i reads that input's plane i, of as many */

    /* On the CPU, actions that share a `chain_end` run together, strip by strip. All but the last
     * live in a window of the thread's scratch, `lead` rows beyond the last one's strip. */
    int chain_end;
    int32_t lead;

    int last_use;             /* as in gp_block */
    int block, scratch_block; /* -1 for none */
    int64_t portion_rows;
    size_t upload_offset, download_offset; /* in the slot's host memory */

    /* Offsets in the descriptor, the part of a slot that changes from turn to turn. */
    size_t tally_at, cursor_at, count_at, items_at, out_map_at, in_map_at[GP_MAX_INPUTS];
} gp_action;

typedef struct {
    int action;
    int sink; /* -1 where the goal is the action's store */
} gp_goal;

/* A piece of the arena, in use from action `first` to action `last`. The position after the last
 * action stands for the time until the outputs have been taken. */
typedef struct {
    size_t bytes, offset;
    int first, last;
} gp_block;

typedef struct {
    int stage;
    gp_action *actions; /* those that run nothing come first */
    int action_count;
    gp_goal *goals;
    int goal_count;

    gp_shape domain, tile;        /* along T, Z and C */
    gp_axis order[GP_PLANE_AXES]; /* in which tiles follow one another, slowest first */
    bool whole_volumes;
    bool once; /* it only fills stores that are the same for every data set, and those stay */
    int64_t batch, tile_count, turn_count;

    gp_block *blocks;
    int block_count;
    size_t arena_bytes, live_bytes, unshared_bytes;
    size_t descriptor_bytes, tally_bytes; /* tallies and cursors come first in it */
    size_t staging_bytes;
} gp_pass;

/* Where the planes of a resident value stay from their first write to their last read. */
typedef struct {
    const gp_step *step;
    int producer;     /* pass */
    int32_t *entries; /* each plane's position; -1 if nothing needs it; NULL until scheduled */
    int32_t entry_count;
    size_t offset;
} gp_store;

typedef struct {
    int32_t pass;
    int64_t tile;
} gp_turn;

typedef struct {
    gp_backend_kind backend;
    gp_lower_options lower; /* but for `hoist`, which the planner chooses */
    size_t host_budget, device_budget;
    int64_t batch; /* 0 to choose */
    int slots;     /* the most that would be of use */
    bool no_reuse;
    bool tentative;   /* if nothing fits, return NULL with GP_OK and no message */
    bool guard;       /* for tests: no reuse, and a gap after each block that must stay untouched */
    bool keep_inputs; /* for benchmarks: a turn can be repeated without reading again */
} gp_plan_options;

typedef struct {
    gp_region region;
    gp_plan_options options;
    gp_program *program;
    gp_pass *passes;
    int pass_count;
    gp_store *stores;
    int store_count;
    gp_turn *turns;
    int64_t turn_count, once_turn_count, planes_read;

    int slots;
    /* For one slot: the largest over the passes. */
    size_t arena_bytes, live_bytes, unshared_bytes, descriptor_bytes, staging_bytes;
    int32_t most_planes; /* in one buffer */
    /* Shared by the slots: the constants, then the stores. */
    size_t resident_bytes;
} gp_plan;

/* Finds the quickest plan that fits the budgets. Errors are logged; see gp_program_lower. */
gp_plan *gp_plan_create(const gp_graph *graph, const gp_image *sources,
                        const gp_plan_options *options, const gp_log *log, gp_status *status);
void gp_plan_free(gp_plan *plan);

size_t gp_plan_host_bytes(const gp_plan *plan, int slots);
size_t gp_plan_device_bytes(const gp_plan *plan, int slots);

static inline gp_shape gp_action_shape(const gp_action *action) {
    return action->step->value.image.shape;
}

static inline bool gp_action_runs(const gp_action *action) {
    return action->kind == GP_ACTION_COMPUTE || action->kind == GP_ACTION_STORE;
}

#endif
