/* How many data sets can run side by side in one budget, and on which back end. */
#ifndef GP_PIPELINE_BUDGET_H
#define GP_PIPELINE_BUDGET_H

#include "engine/cutter/cut.h"
#include "engine/pipeline/pipeline.h"

typedef struct {
    gp_context *context;
    const gp_pipeline_options *options;
    size_t host_bytes;      /* for the plans */
    size_t allowance_bytes; /* for the shares */
    size_t only_tables_bytes;
    int table_quarters; /* of the whole, that the allowance has been taken from */
} gp_budget;

gp_budget gp_budget_of(gp_context *context, const gp_graph *graph,
                       const gp_pipeline_options *options);
size_t gp_budget_device_bytes(const gp_budget *budget, const gp_backend_traits *backend);

/* How a program is to be run: by one plan, or else in tiles. */
typedef struct {
    const gp_program *program;
    gp_plan *plan;
    gp_cut_preview cut;
} gp_route;

/* Plans as gp_pipeline_plan describes, and changes `placement` to what it has chosen. */
bool gp_budget_plan(const gp_budget *budget, const gp_program *program, gp_placement *placement,
                    gp_route *route, gp_error *error);

/* Leaves out what only a run needs. */
gp_cut_options gp_budget_cut_options(const gp_budget *budget, gp_placement placement);

#endif
