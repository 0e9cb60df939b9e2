/* How many data sets can run side by side in one budget, and on which back end. */
#ifndef GP_PIPELINE_BUDGET_H
#define GP_PIPELINE_BUDGET_H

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

/* Plans as gp_pipeline_plan describes, and changes `placement` to what it has chosen. */
gp_plan *gp_budget_plan(const gp_budget *budget, const gp_program *program, gp_placement *placement,
                        gp_error *error);

#endif
