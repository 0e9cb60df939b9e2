/* One graph, ready for any number of data sets from any number of threads. It keeps the programs,
 * plans and loaded plans of the shapes that it has seen lately. Checking, planning and running are
 * the same three calls, stopped earlier or later, so they cannot disagree:
 *
 *     gp_pipeline_lower -> gp_pipeline_plan -> gp_pipeline_run, and in the end gp_pipeline_release
 */
#ifndef GP_PIPELINE_PIPELINE_H
#define GP_PIPELINE_PIPELINE_H

#include "engine/pipeline/context.h"
#include "engine/pipeline/share.h"
#include "engine/stream/stream.h"

/* All zero is the default. What it points to must outlive the pipeline. */
typedef struct {
    gp_lower_options lower;
    int data_sets;                     /* how many are expected */
    size_t memory;                     /* for all of them together; 0 for most of what is free */
    size_t free_bytes;                 /* what counts as free; 0 to look */
    int spare_plans;                   /* how many stay loaded beside those that run */
    int64_t slab_planes;               /* 0 to choose */
    bool may_fall_back;                /* what does not fit a device is planned for the CPU */
    bool no_reuse, guard, keep_inputs; /* see gp_plan_options */
    bool loads_on_device;              /* all images that it loads are in the device's memory */
    int device_outputs;                /* how many images go there */
    int32_t brick_side;                /* see gp_cut_options */
} gp_pipeline_options;

/* Where data sets run, and how many of them side by side. */
typedef struct {
    const gp_backend_traits *backend;
    int runners;
} gp_placement;

static inline bool gp_placement_equal(gp_placement a, gp_placement b) {
    return a.backend == b.backend && a.runners == b.runners;
}

/* A data set on its way through a pipeline. Set the first two groups of members, and zero the rest.
 * It must not move until it is released. */
typedef struct {
    const gp_log *log;        /* for messages about this data set */
    const gp_log *common_log; /* for warnings that any of the same shapes would get */

    /* In a batch. */
    const char *const *values; /* by wildcard */
    gp_shared_values *const
        *shares;          /* by node; NULL for one that this data set is to make for itself */
    const bool *unwanted; /* by output: another data set writes it, or the end of the batch */

    const gp_program *program; /* once lowered */

    /* Once planned: for each part of the program that has images, or each stage of one that is cut
     * into tiles. */
    const gp_plan **plans;
    int plan_count, own_plan_count;
    int own_part_count; /* of those that have plans */
    gp_placement placement;
    bool is_cut;         /* into tiles, which take the whole budget */
    const gp_plan *plan; /* the one made or used last; NULL if there is none */

    const gp_table **tables; /* once run, by node: those that table nodes have made or read */

    struct gp_shape_cache *cache;
    gp_stream *stream; /* of `plan` */
    gp_shared_values own;
    gp_region region;
} gp_ticket;

typedef struct gp_pipeline gp_pipeline;

/* The context and the graph must outlive it. */
gp_pipeline *gp_pipeline_create(gp_context *context, const gp_graph *graph,
                                const gp_pipeline_options *options, gp_error *error);
void gp_pipeline_free(gp_pipeline *pipeline);

/* Checks the graph against the sources, which are by node. Errors are logged. */
gp_status gp_pipeline_lower(gp_pipeline *pipeline, gp_source *const *sources, gp_ticket *ticket);

/* Plans for one of `most.runners` data sets that share the budget. Where a share would be too small
 * or cost extra work, the ticket's placement has fewer runners, or is on the CPU; the caller then
 * runs no more than that at once. Errors are logged. */
gp_status gp_pipeline_plan(gp_pipeline *pipeline, gp_placement most, gp_ticket *ticket);

/* Streams the data set and commits its sinks, all or none. It stops soon after `cancel`, which may
 * be NULL, is set. The logs in `io` are replaced by the ticket's. */
bool gp_pipeline_run(gp_pipeline *pipeline, gp_ticket *ticket, const gp_stream_io *io,
                     const gp_cancel_flag *cancel, gp_error *error);

/* After any of the three, whatever its result. */
void gp_pipeline_release(gp_pipeline *pipeline, gp_ticket *ticket);

/* Close it before the pipeline is freed. */
bool gp_pipeline_open_share(gp_pipeline *pipeline, gp_shared_values *share, const gp_log *log,
                            gp_error *error);

/* The memory of the plans that it keeps loaded. */
gp_plan_need gp_pipeline_loaded_bytes(gp_pipeline *pipeline);
void gp_pipeline_unload(gp_pipeline *pipeline); /* those that are not in use */

/* The most that the plans of a ticket's runners will take at once, and the budget for them. */
typedef struct {
    gp_plan_need need, budget;
} gp_demand;

gp_demand gp_pipeline_demand(const gp_pipeline *pipeline, const gp_ticket *ticket);

/* How much of the budget tables may hold when nothing else runs. */
size_t gp_pipeline_bytes_for_tables(const gp_pipeline *pipeline);

#endif
