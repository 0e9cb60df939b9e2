/* What the files of this folder share: a pipeline, and what it remembers of each set of shapes. */
#ifndef GP_PIPELINE_CACHE_H
#define GP_PIPELINE_CACHE_H

#include "engine/pipeline/loaded.h"
#include "engine/pipeline/parts.h"

/* All that has been worked out for one set of input shapes. Failures are not kept. */
typedef struct gp_shape_cache {
    struct gp_shape_cache *next;
    gp_text signature;
    int users;

    pthread_mutex_t lock; /* over the rest */
    gp_program *program;
    gp_parts parts;
    gp_text warnings; /* of lowering, each with its terminator */
    struct gp_cached_excerpt *excerpts;
} gp_shape_cache;

struct gp_pipeline {
    const gp_graph *graph;
    gp_pipeline_options options;
    gp_budget budget;
    gp_allowance allowance; /* for tables, and for images that outlast their part */
    gp_loaded_plans loaded;
    pthread_mutex_t lock;   /* over the list of caches, and their `users` */
    gp_shape_cache *caches; /* the one used last comes first */
};

/* --- cache.c */

/* Takes over `signature`, and counts one more user. NULL if memory runs out. */
gp_shape_cache *gp_cache_use(gp_pipeline *pipeline, gp_text *signature);
void gp_cache_drop(gp_pipeline *pipeline, gp_shape_cache **link);

/* Plans as gp_pipeline_plan describes, and changes `placement` to what it has chosen. */
const gp_route *gp_cache_plan(const gp_pipeline *pipeline, gp_shape_cache *cache,
                              const gp_excerpt *excerpt, gp_placement *placement, gp_error *error);

/* --- course.c: takes a ticket through the parts of its program. */

/* Only plans them, and may lower the ticket's placement; its plans are then to be made again. */
bool gp_course_plan(gp_pipeline *pipeline, gp_ticket *ticket, gp_error *error);
bool gp_course_run(gp_pipeline *pipeline, gp_ticket *ticket, const gp_stream_io *io,
                   gp_error *error);

#endif
