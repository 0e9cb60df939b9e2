/* A program cut into passes and launches, with every buffer placed. Making one needs no GPU.
 *
 * A pass is a set of products (outputs to write, stores to fill) and the steps that lead to them.
 * Its products' planes are cut into slabs. A launch runs one pass on one slab: the steps' reach,
 * followed backwards, says which planes of each value it needs. */
#ifndef GP_PLAN_PLAN_H
#define GP_PLAN_PLAN_H

#include "engine/backend/backend.h"
#include "engine/plan/program.h"

enum { GP_ARENA_ALIGNMENT = 256, GP_PLANE_AXES = 3 /* T, Z and C */, GP_NONE = -1 };

/* A launch with so large an arena is work for all threads, or for a whole device. */
enum { GP_LARGE_ARENA_BYTES = 256 << 20 };

typedef enum {
    GP_ACTION_READ,    /* planes from a source */
    GP_ACTION_FETCH,   /* planes that another pass has left in a store; nothing is run */
    GP_ACTION_COMPUTE, /* a step whose output lies in the arena */
    GP_ACTION_STORE    /* a step whose output lies in a store */
} gp_action_kind;

/* The most that any launch needs of an action. */
typedef struct {
    int32_t planes, items;
    int32_t span[GP_MAX_INPUTS]; /* map entries for each item */
    bool aligned[GP_MAX_INPUTS]; /* item i always reads plane i of that input, which has no more */
} gp_action_size;

/* Actions that share an `end` run together, strip by strip. All but the last one keep their rows in
 * the thread's scratch. */
typedef struct {
    int end;
    int32_t lead_rows; /* how far it runs ahead of the last one */
} gp_action_chain;

typedef struct {
    int last_use;             /* as in gp_block */
    int block, scratch_block; /* or GP_NONE */
    size_t state_offset;      /* in the resident memory */
    int64_t portion_rows;     /* tables: how many raw rows the block holds */
    /* Where its planes are in the slot's host memory: as read, as written, and for a host step. */
    size_t read_offset, write_offset, host_offset;
} gp_action_memory;

/* Offsets in a slot's index maps, which tell the kernels what this launch works on. */
typedef struct {
    size_t findings, cursor, count, items, out, in[GP_MAX_INPUTS];
} gp_action_maps;

/* One step's part in one pass. Each group of members is filled in by one phase of the planner. */
typedef struct {
    gp_action_kind kind;
    const gp_step *step;
    int in[GP_MAX_INPUTS]; /* earlier actions */
    int store;             /* or GP_NONE */
    bool is_output;

    gp_action_size size;
    gp_action_chain chain;
    gp_action_memory memory;
    gp_action_maps maps;
} gp_action;

typedef struct {
    int action;
    int output; /* GP_NONE where the product is the action's store */
} gp_product;

/* A piece of the arena, in use from action `first` to action `last`. The position after the last
 * action stands for the time until the outputs have been taken. */
typedef struct {
    size_t bytes, offset;
    int first, last;
} gp_block;

/* A launch has finished with the store once it has run action `last`. */
typedef struct {
    int store; /* an owner */
    int last;
    bool writes;
} gp_store_use;

typedef struct {
    gp_action *actions; /* reads and fetches first, tables last */
    int action_count;
    gp_product *products;
    int product_count;
    bool fills_rings; /* its slabs run in whatever order their planes are wanted */
    bool once;        /* its results are the same for every data set, and outlast the first */

    gp_shape domain, slab;        /* along T, Z and C */
    gp_axis order[GP_PLANE_AXES]; /* in which slabs follow one another, slowest first */
    bool whole_volumes;
    int64_t slab_planes; /* as asked for; `slab` is the nearest that fits the domain */
    int64_t slab_count, launch_count;

    gp_block *blocks;
    int block_count;
    gp_store_use *store_uses;
    int store_use_count;
    bool shares_memory; /* with other launches: a store, or an operation's state */
    size_t arena_bytes, live_bytes, unshared_bytes, staging_bytes;
    size_t map_bytes, finding_bytes; /* findings and cursors come first in the maps */
} gp_pass;

/* Where one plane of a store lies, and which launches it depends on. */
typedef struct {
    int32_t entry;      /* its position in the store; GP_NONE if nothing needs it */
    int64_t made_by;    /* the last launch that writes it */
    int64_t free_after; /* the last launch that uses the entry's plane before it, or GP_NONE */
} gp_stored_plane;

/* Resident memory for the planes of a value, each held from its first write to its last read. */
typedef struct {
    const gp_step *step;
    int producer; /* pass */
    bool is_ring; /* it holds the planes that a window slides over */

    gp_stored_plane *planes; /* by plane number; NULL until scheduled */
    int owner; /* the store whose memory it uses: itself, or an earlier one that shares it */
    int32_t entry_count; /* 0 unless it is an owner */
    size_t offset;
} gp_resident_store;

typedef struct {
    int32_t pass;
    int64_t slab;
} gp_launch;

typedef struct {
    size_t host_bytes, device_bytes;
} gp_plan_need;

typedef struct {
    const gp_backend_traits *backend;
    size_t host_budget, device_budget;
    /* For messages: what tables have beside `host_budget`, in bytes and in quarters of the two. */
    size_t table_bytes;
    int table_quarters;
    int64_t slab_planes; /* 0 to choose */
    int slots;           /* the most that would be of use */
    bool keeps_shared;   /* what follows from shared reads alone may stay from one data set to the
                            next */
    bool no_reuse;
    bool stays_on_device; /* its sources and sinks are there, so no transfer has to be overlapped */
    /* Optional: if nothing fits, this gets the least that would, in place of an error. */
    gp_plan_need *need;
    bool guard;       /* for tests: no reuse, and a gap after each block that must stay untouched */
    bool keep_inputs; /* for benchmarks: a launch can be repeated without reading again */
} gp_plan_options;

/* Of a plan for one tile of many. All zero for any other. */
typedef struct {
    int64_t count;
    gp_zyx core, window; /* a tile, and the same with its margins */
    int runners;         /* each with the plan's memory */
} gp_plan_tiles;

typedef struct {
    gp_region region;
    gp_plan_options options;
    gp_plan_tiles tiles;
    const gp_program *lowered;
    const gp_program *program; /* the same, with the steps that keep values resident */
    gp_pass *passes;           /* a store's producer comes before its readers */
    int pass_count;
    gp_resident_store *stores;
    int store_count;
    gp_launch *launches;
    int64_t launch_count, once_launch_count;

    int64_t planes_read;
    double samples_made; /* read or computed, by the program's own steps: a measure of the work */
    bool is_squeezed;    /* the budget has made it slower */
    bool keeps_volumes;  /* from pass to pass, so that each is read once */
    bool repeats_halos;  /* even the planes of a window did not fit, so slabs overlap */

    int slots;
    /* For one slot: the largest over the passes. */
    size_t arena_bytes, live_bytes, unshared_bytes, map_bytes, staging_bytes;
    int32_t most_planes; /* in one buffer */
    /* Shared by the slots: the constants, then the stores. */
    size_t resident_bytes;
} gp_plan;

/* Finds the quickest plan that fits the budgets. The program must outlive it. Returns NULL after a
 * failure, or with `error->status` GP_OK and the options' `need` set. */
gp_plan *gp_plan_create(const gp_program *program, const gp_plan_options *options, gp_error *error);
void gp_plan_free(gp_plan *plan);

size_t gp_plan_host_bytes(const gp_plan *plan, int slots);
size_t gp_plan_device_bytes(const gp_plan *plan, int slots);
gp_plan_need gp_plan_peak(const gp_plan *plan); /* of all its slots and runners */

/* Says that the budgets are too small. `advice` follows "raise --memory". */
bool gp_plan_refuse(const gp_graph *graph, const gp_plan_options *options, gp_plan_need need,
                    const char *advice, gp_error *error);

static inline gp_shape gp_action_shape(const gp_action *action) {
    return action->step->spec.out.shape;
}

static inline bool gp_action_runs(const gp_action *action) {
    return action->kind == GP_ACTION_COMPUTE || action->kind == GP_ACTION_STORE;
}

/* How many inputs it reads in this pass. */
static inline int gp_action_inputs(const gp_action *action) {
    return gp_action_runs(action) ? action->step->spec.inputs : 0;
}

#endif
