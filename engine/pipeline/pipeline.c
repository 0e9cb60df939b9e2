#include "engine/base/system.h"
#include "engine/pipeline/cache.h"

#include <stdlib.h>
#include <string.h>

gp_pipeline *gp_pipeline_create(gp_context *context, const gp_graph *graph,
                                const gp_pipeline_options *options, gp_error *error) {
    gp_pipeline *pipeline = malloc(sizeof *pipeline);
    if (!pipeline) {
        gp_fail_memory(error);
        return NULL;
    }
    gp_scope scope = gp_scope_enter(NULL);
    *pipeline = (gp_pipeline){.graph = graph, .options = *options};
    pipeline->budget = gp_budget_of(context, graph, &pipeline->options);
    pipeline->allowance.limit = pipeline->budget.allowance_bytes;
    gp_loaded_init(&pipeline->loaded);
    pthread_mutex_init(&pipeline->lock, NULL);
    gp_scope_leave(scope);
    return pipeline;
}

void gp_pipeline_free(gp_pipeline *pipeline) {
    if (!pipeline)
        return;
    while (pipeline->caches)
        gp_cache_drop(pipeline, &pipeline->caches);
    gp_loaded_free(&pipeline->loaded);
    pthread_mutex_destroy(&pipeline->lock);
    free(pipeline);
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
                            const gp_shape *chunks, gp_ticket *ticket) {
    gp_lower_options options = pipeline->options.lower;
    options.chunks = chunks;
    gp_shape_cache *cache = ticket->cache;
    gp_status status = GP_OK;
    pthread_mutex_lock(&cache->lock);
    if (!cache->program) {
        gp_text_free(&cache->warnings);
        cache->program = gp_program_lower(pipeline->graph, images, &options,
                                          &(gp_log){keep_warnings, ticket}, &status);
        if (cache->program && !gp_parts_find(cache->program, &pipeline->options.lower.scopes,
                                             &cache->program->region, &cache->parts)) {
            gp_program_free(cache->program);
            cache->program = NULL;
            status = complain_of_memory(ticket);
        }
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
    gp_shape *chunks = calloc((size_t)graph->node_count, sizeof *chunks);
    for (int n = 0; images && chunks && n < graph->node_count; n++)
        if (graph->nodes[n].used && graph->nodes[n].type->role == GP_NODE_LOADS) {
            images[n] = sources[n]->image;
            gp_image_signature(&images[n], &signature);
            chunks[n].c = sources[n]->chunk.c; /* interleaved channels come with each other */
            if (sources[n]->compressed)
                chunks[n] = sources[n]->chunk;
            gp_text_printf(&signature, "%s\n", gp_shape_phrase(chunks[n]).text);
        }
    if (images && chunks && !signature.failed)
        ticket->cache = gp_cache_use(pipeline, &signature);
    gp_status status =
        ticket->cache ? lower_once(pipeline, images, chunks, ticket) : complain_of_memory(ticket);
    gp_text_free(&signature);
    free(images);
    free(chunks);
    gp_scope_leave(scope);
    return status;
}

gp_status gp_pipeline_plan(gp_pipeline *pipeline, gp_placement most, gp_ticket *ticket) {
    gp_scope scope = gp_scope_enter(NULL);
    gp_error error;
    ticket->placement = most;
    bool ok;
    do {
        most = ticket->placement;
        ok = gp_course_plan(pipeline, ticket, &error);
    } while (ok && !gp_placement_equal(ticket->placement, most));
    gp_scope_leave(scope);
    if (!ok)
        return gp_log_error(ticket->log, &error);
    for (int i = 0; i < ticket->plan_count; i++)
        if (ticket->plans[i]->repeats_halos)
            gp_log_say(ticket->common_log, GP_LOG_WARNING,
                       "%s: the budget has no room to keep the planes of its windows, so they are "
                       "read and computed again for each slab; raise --memory",
                       pipeline->graph->path);
    return GP_OK;
}

bool gp_pipeline_run(gp_pipeline *pipeline, gp_ticket *ticket, const gp_stream_io *io,
                     const gp_cancel_flag *cancel, gp_error *error) {
    gp_scope scope = gp_scope_enter(cancel);
    bool ok = gp_course_run(pipeline, ticket, io, error);
    double start = gp_seconds();
    ok = ok && gp_sinks_commit(io->sinks, ticket->program->output_count, error);
    gp_trace_span(io->trace, GP_STAGE_WRITE, start, gp_seconds());
    gp_scope_leave(scope);
    return ok;
}

void gp_pipeline_release(gp_pipeline *pipeline, gp_ticket *ticket) {
    if (ticket->stream)
        gp_loaded_give_back(&pipeline->loaded, ticket->plan, ticket->stream, true);
    gp_share_close(&ticket->own);
    gp_region_free(&ticket->region);
    pthread_mutex_lock(&pipeline->lock);
    if (ticket->cache)
        ticket->cache->users--;
    pthread_mutex_unlock(&pipeline->lock);
    *ticket = (gp_ticket){ticket->log, ticket->common_log};
}

bool gp_pipeline_open_share(gp_pipeline *pipeline, gp_shared_values *share, const gp_log *log,
                            gp_error *error) {
    return gp_share_open(share, &pipeline->allowance, pipeline->graph->node_count, log, error);
}

size_t gp_pipeline_bytes_for_tables(const gp_pipeline *pipeline) {
    return pipeline->budget.only_tables_bytes;
}

gp_plan_need gp_pipeline_loaded_bytes(gp_pipeline *pipeline) {
    pthread_mutex_lock(&pipeline->loaded.lock);
    gp_plan_need bytes = {.host_bytes = pipeline->loaded.host_bytes,
                          .device_bytes = pipeline->loaded.device_bytes};
    pthread_mutex_unlock(&pipeline->loaded.lock);
    return bytes;
}

void gp_pipeline_unload(gp_pipeline *pipeline) {
    gp_loaded_clear(&pipeline->loaded);
}

gp_demand gp_pipeline_demand(const gp_pipeline *pipeline, const gp_ticket *ticket) {
    gp_plan_need budget = {pipeline->budget.host_bytes,
                           gp_budget_device_bytes(&pipeline->budget, ticket->placement.backend)};
    gp_plan_need need = {ticket->is_cut ? budget.host_bytes : 0};
    size_t runners = (size_t)ticket->placement.runners;
    for (int i = 0; i < ticket->plan_count; i++) {
        const gp_plan *plan = ticket->plans[i];
        need.host_bytes += runners * gp_plan_host_bytes(plan, plan->slots);
        need.device_bytes += runners * gp_plan_device_bytes(plan, plan->slots);
    }
    return (gp_demand){{GP_MIN(need.host_bytes, budget.host_bytes),
                        GP_MIN(need.device_bytes, budget.device_bytes)},
                       budget};
}
