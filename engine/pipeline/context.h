/* What outlives a run: the threads, and the back ends once they have been opened. */
#ifndef GP_PIPELINE_CONTEXT_H
#define GP_PIPELINE_CONTEXT_H

#include "engine/backend/backend.h"

typedef struct {
    int threads;    /* 0 for all that the process may use */
    bool wants_gpu; /* add the threads that a GPU keeps waiting */
    int device;
    bool no_graph; /* dispatch a GPU's kernels one by one */
} gp_context_options;

typedef struct gp_context gp_context;

gp_context *gp_context_create(const gp_context_options *options, gp_error *error);
void gp_context_free(gp_context *context); /* after its pipelines */

gp_pool *gp_context_pool(const gp_context *context);
int gp_context_threads(const gp_context *context); /* without those added for a GPU */

/* The back end with these traits, opened on the first call from any thread. NULL, each time with
 * the same error, if it cannot be used. */
gp_backend *gp_context_backend(gp_context *context, const gp_backend_traits *traits,
                               gp_error *error);

/* Has the next call try again, if it could not be used. */
void gp_context_forgive(gp_context *context, const gp_backend_traits *traits);

#endif
