#include "engine/base/system.h"
#include "engine/pipeline/loaded.h"

#include <stdlib.h>
#include <string.h>

/* Beyond those in use. */
enum { MOST_CACHED_SHAPES = 8 };

typedef struct cached_plan {
    struct cached_plan *next;
    gp_placement asked, chosen;
    gp_plan *plan;
} cached_plan;

/* All that has been worked out for one set of input shapes. Failures are not kept. */
typedef struct gp_shape_cache {
    struct gp_shape_cache *next;
    gp_text signature;
    int users;

    pthread_mutex_t lock; /* over the rest */
    gp_program *program;
    gp_text warnings; /* of lowering, each with its terminator */
    cached_plan *plans;
} shape_cache;

struct gp_pipeline {
    const gp_graph *graph;
    gp_pipeline_options options;
    gp_budget budget;
    gp_loaded_plans loaded;
    pthread_mutex_t lock; /* over the list of caches, and their `users` */
    shape_cache *caches;  /* the one used last comes first */
};

gp_pipeline *gp_pipeline_create(gp_context *context, const gp_graph *graph,
                                const gp_pipeline_options *options, gp_error *error) {
    gp_pipeline *pipeline = malloc(sizeof *pipeline);
    if (!pipeline) {
        gp_fail_memory(error);
        return NULL;
    }
    gp_scope scope = gp_scope_enter(NULL);
    *pipeline = (gp_pipeline){.graph = graph, .options = *options};
    pipeline->budget = gp_budget_of(context, &pipeline->options);
    gp_loaded_init(&pipeline->loaded);
    pthread_mutex_init(&pipeline->lock, NULL);
    gp_scope_leave(scope);
    return pipeline;
}

static void drop_cache(gp_pipeline *pipeline, shape_cache **link) {
    shape_cache *cache = *link;
    *link = cache->next;
    while (cache->plans) {
        cached_plan *cached = cache->plans;
        cache->plans = cached->next;
        gp_loaded_forget(&pipeline->loaded, cached->plan);
        gp_plan_free(cached->plan);
        free(cached);
    }
    gp_program_free(cache->program);
    gp_text_free(&cache->warnings);
    gp_text_free(&cache->signature);
    pthread_mutex_destroy(&cache->lock);
    free(cache);
}

void gp_pipeline_free(gp_pipeline *pipeline) {
    if (!pipeline)
        return;
    while (pipeline->caches)
        drop_cache(pipeline, &pipeline->caches);
    gp_loaded_free(&pipeline->loaded);
    pthread_mutex_destroy(&pipeline->lock);
    free(pipeline);
}

static void drop_old_caches(gp_pipeline *pipeline) {
    int unused = 0;
    for (shape_cache **link = &pipeline->caches; *link;)
        if (!(*link)->users && ++unused > MOST_CACHED_SHAPES)
            drop_cache(pipeline, link);
        else
            link = &(*link)->next;
}

/* Takes over `signature`. NULL if memory runs out. */
static shape_cache *use_cache(gp_pipeline *pipeline, gp_text *signature) {
    pthread_mutex_lock(&pipeline->lock);
    shape_cache **link = &pipeline->caches;
    while (*link && strcmp(gp_text_string(&(*link)->signature), gp_text_string(signature)) != 0)
        link = &(*link)->next;
    shape_cache *cache = *link;
    if (cache) {
        *link = cache->next;
    } else if ((cache = calloc(1, sizeof *cache))) {
        pthread_mutex_init(&cache->lock, NULL);
        cache->signature = *signature;
        *signature = (gp_text){0};
    }
    if (cache) {
        cache->users++;
        cache->next = pipeline->caches;
        pipeline->caches = cache;
    }
    drop_old_caches(pipeline);
    pthread_mutex_unlock(&pipeline->lock);
    return cache;
}

static gp_status complain_of_memory(const gp_ticket *ticket) {
    gp_error error;
    gp_fail_memory(&error);
    return gp_log_error(ticket->log, &error);
}

/* Warnings are kept with the program, so that every data set gets them whichever came first. */
static void keep_warnings(void *context, gp_log_level level, const char *text) {
    const gp_ticket *ticket = context;
    if (level == GP_LOG_WARNING)
        gp_text_add(&ticket->cache->warnings, text, strlen(text) + 1);
    else
        gp_log_say(ticket->log, level, "%s", text);
}

static gp_status lower_once(const gp_pipeline *pipeline, const gp_image *images,
                            gp_ticket *ticket) {
    shape_cache *cache = ticket->cache;
    gp_status status = GP_OK;
    pthread_mutex_lock(&cache->lock);
    if (!cache->program) {
        gp_text_free(&cache->warnings);
        cache->program = gp_program_lower(pipeline->graph, images, &pipeline->options.lower,
                                          &(gp_log){keep_warnings, ticket}, &status);
    }
    const gp_text *warnings = &cache->warnings;
    for (size_t at = 0; at < warnings->length; at += strlen(warnings->data + at) + 1)
        gp_log_say(ticket->common_log, GP_LOG_WARNING, "%s", warnings->data + at);
    if (!status && warnings->failed)
        status = complain_of_memory(ticket);
    ticket->program = status ? NULL : cache->program;
    pthread_mutex_unlock(&cache->lock);
    return status;
}

gp_status gp_pipeline_lower(gp_pipeline *pipeline, gp_source *const *sources, gp_ticket *ticket) {
    const gp_graph *graph = pipeline->graph;
    gp_scope scope = gp_scope_enter(NULL);
    gp_text signature = {0};
    gp_image *images = calloc((size_t)graph->node_count, sizeof *images);
    for (int n = 0; images && n < graph->node_count; n++)
        if (graph->nodes[n].used && graph->nodes[n].type->role == GP_NODE_LOADS) {
            images[n] = sources[n]->image;
            gp_image_signature(&images[n], &signature);
        }
    if (images && !signature.failed)
        ticket->cache = use_cache(pipeline, &signature);
    gp_status status =
        ticket->cache ? lower_once(pipeline, images, ticket) : complain_of_memory(ticket);
    gp_text_free(&signature);
    free(images);
    gp_scope_leave(scope);
    return status;
}

static const cached_plan *plan_once(const gp_pipeline *pipeline, shape_cache *cache,
                                    gp_placement most, gp_error *error) {
    for (const cached_plan *cached = cache->plans; cached; cached = cached->next)
        if (gp_placement_equal(cached->asked, most) || gp_placement_equal(cached->chosen, most))
            return cached;
    cached_plan *cached = malloc(sizeof *cached);
    if (!cached) {
        gp_fail_memory(error);
        return NULL;
    }
    *cached = (cached_plan){cache->plans, most, most};
    cached->plan = gp_budget_plan(&pipeline->budget, cache->program, &cached->chosen, error);
    if (cached->plan)
        return cache->plans = cached;
    free(cached);
    return NULL;
}

gp_status gp_pipeline_plan(gp_pipeline *pipeline, gp_placement most, gp_ticket *ticket) {
    gp_scope scope = gp_scope_enter(NULL);
    gp_error error;
    pthread_mutex_lock(&ticket->cache->lock);
    const cached_plan *cached = plan_once(pipeline, ticket->cache, most, &error);
    pthread_mutex_unlock(&ticket->cache->lock);
    gp_scope_leave(scope);
    if (!cached)
        return gp_log_error(ticket->log, &error);
    ticket->plan = cached->plan;
    ticket->placement = cached->chosen;
    if (cached->plan->repeats_halos)
        gp_log_say(ticket->common_log, GP_LOG_WARNING,
                   "%s: the budget has no room to keep the planes of its windows, so they are read "
                   "and computed again for each slab; raise --memory",
                   pipeline->graph->path);
    return GP_OK;
}

bool gp_pipeline_run(gp_pipeline *pipeline, gp_ticket *ticket, const gp_stream_io *io,
                     const gp_cancel_flag *cancel, gp_error *error) {
    gp_scope scope = gp_scope_enter(cancel);
    gp_stream_io logged = *io;
    logged.log = ticket->log;
    logged.common_log = ticket->common_log;
    double start = gp_seconds();
    ticket->stream = gp_loaded_take(&pipeline->loaded, &pipeline->budget, ticket->plan,
                                    ticket->placement.runners, error);
    gp_trace_span(io->trace, GP_STAGE_START, start, gp_seconds());
    bool ok = ticket->stream && gp_stream_run(ticket->stream, &logged, error);
    if (!ok && ticket->stream) {
        gp_loaded_give_back(&pipeline->loaded, ticket->plan, ticket->stream, false);
        ticket->stream = NULL;
    }
    start = gp_seconds();
    ok = ok && gp_sinks_commit(io->sinks, ticket->program->output_count, error);
    gp_trace_span(io->trace, GP_STAGE_WRITE, start, gp_seconds());
    gp_scope_leave(scope);
    return ok;
}

void gp_pipeline_release(gp_pipeline *pipeline, gp_ticket *ticket) {
    if (ticket->stream)
        gp_loaded_give_back(&pipeline->loaded, ticket->plan, ticket->stream, true);
    pthread_mutex_lock(&pipeline->lock);
    if (ticket->cache)
        ticket->cache->users--;
    pthread_mutex_unlock(&pipeline->lock);
    *ticket = (gp_ticket){ticket->log, ticket->common_log};
}
