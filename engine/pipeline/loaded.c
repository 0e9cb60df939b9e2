#include "engine/pipeline/loaded.h"

#include <stdlib.h>

typedef struct gp_idle_stream {
    struct gp_idle_stream *next;
    const gp_plan *plan;
    gp_stream *stream;
} idle_stream;

void gp_loaded_init(gp_loaded_plans *loaded) {
    *loaded = (gp_loaded_plans){0};
    pthread_mutex_init(&loaded->lock, NULL);
}

/* The next four are called with the lock held. */

static void count_in(gp_loaded_plans *loaded, const gp_plan *plan) {
    loaded->count++;
    loaded->host_bytes += gp_plan_host_bytes(plan, plan->slots);
    loaded->device_bytes += gp_plan_device_bytes(plan, plan->slots);
}

static void unload(gp_loaded_plans *loaded, const gp_plan *plan, gp_stream *stream) {
    gp_stream_free(stream);
    loaded->count--;
    loaded->host_bytes -= gp_plan_host_bytes(plan, plan->slots);
    loaded->device_bytes -= gp_plan_device_bytes(plan, plan->slots);
}

static gp_stream *unlink_idle(idle_stream **link) {
    idle_stream *idle = *link;
    gp_stream *stream = idle->stream;
    *link = idle->next;
    free(idle);
    return stream;
}

static void unload_oldest(gp_loaded_plans *loaded) {
    idle_stream **link = &loaded->idle;
    while ((*link)->next)
        link = &(*link)->next;
    const gp_plan *plan = (*link)->plan;
    unload(loaded, plan, unlink_idle(link));
}

gp_stream *gp_loaded_take(gp_loaded_plans *loaded, const gp_budget *budget, const gp_plan *plan,
                          int runners, gp_error *error) {
    gp_backend *backend = gp_context_backend(budget->context, plan->options.backend, error);
    if (!backend)
        return NULL;
    size_t device_bytes = gp_budget_device_bytes(budget, backend->traits);
    pthread_mutex_lock(&loaded->lock);
    idle_stream **link = &loaded->idle;
    while (*link && (*link)->plan != plan)
        link = &(*link)->next;
    gp_stream *stream = *link ? unlink_idle(link) : NULL;
    if (!stream)
        count_in(loaded, plan);
    while (loaded->idle && (loaded->count > runners || loaded->host_bytes > budget->host_bytes ||
                            loaded->device_bytes > device_bytes))
        unload_oldest(loaded);
    pthread_mutex_unlock(&loaded->lock);
    if (stream)
        return stream;
    stream = gp_stream_create(backend, plan, gp_context_pool(budget->context), error);
    if (!stream)
        gp_loaded_give_back(loaded, plan, NULL, false);
    return stream;
}

void gp_loaded_give_back(gp_loaded_plans *loaded, const gp_plan *plan, gp_stream *stream,
                         bool reusable) {
    idle_stream *idle = reusable ? malloc(sizeof *idle) : NULL;
    pthread_mutex_lock(&loaded->lock);
    if (idle) {
        *idle = (idle_stream){loaded->idle, plan, stream};
        loaded->idle = idle;
    } else {
        unload(loaded, plan, stream);
    }
    pthread_mutex_unlock(&loaded->lock);
}

void gp_loaded_forget(gp_loaded_plans *loaded, const gp_plan *plan) {
    pthread_mutex_lock(&loaded->lock);
    for (idle_stream **link = &loaded->idle; *link;)
        if ((*link)->plan == plan)
            unload(loaded, plan, unlink_idle(link));
        else
            link = &(*link)->next;
    pthread_mutex_unlock(&loaded->lock);
}

void gp_loaded_clear(gp_loaded_plans *loaded) {
    pthread_mutex_lock(&loaded->lock);
    while (loaded->idle)
        unload_oldest(loaded);
    pthread_mutex_unlock(&loaded->lock);
}

void gp_loaded_free(gp_loaded_plans *loaded) {
    gp_loaded_clear(loaded);
    pthread_mutex_destroy(&loaded->lock);
}
