/* A program that runs graphs again and again, on data of its own. It keeps what is costly to make,
 * takes the dumps in place of files, and decides when a run may have its memory. */
#ifndef GP_RUN_CALLER_H
#define GP_RUN_CALLER_H

#include "engine/batch/batch.h"
#include "engine/pipeline/pipeline.h"

typedef struct gp_caller gp_caller;

struct gp_caller {
    const gp_binding *bindings; /* see gp_batch */
    size_t free_bytes;          /* see gp_pipeline_options */

    /* Both stay the caller's. A batch makes a pipeline of its own. */
    gp_context *(*context)(gp_caller *caller, const gp_context_options *options, gp_error *error);
    gp_pipeline *(*pipeline)(gp_caller *caller, const gp_pipeline_options *options,
                             gp_error *error);

    /* Before each data set is streamed, from any thread. It may wait. */
    bool (*admit)(gp_caller *caller, gp_demand demand, gp_error *error);

    /* For a graph without saves: where a dump goes. The image lasts only for the call. */
    gp_sink *(*receive)(gp_caller *caller, int node, const gp_image *image, gp_error *error);
};

#endif
