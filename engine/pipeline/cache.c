#include "engine/pipeline/cache.h"

#include <stdlib.h>
#include <string.h>

/* Beyond those in use. */
enum { MOST_CACHED_SHAPES = 8 };

typedef struct cached_plan {
    struct cached_plan *next;
    gp_placement asked, chosen;
    gp_route route;
} cached_plan;

typedef struct gp_cached_excerpt {
    struct gp_cached_excerpt *next;
    gp_text signature;
    gp_program *program;
    cached_plan *plans;
} cached_excerpt;

static void free_excerpt(gp_pipeline *pipeline, cached_excerpt *excerpt) {
    while (excerpt->plans) {
        cached_plan *cached = excerpt->plans;
        excerpt->plans = cached->next;
        gp_loaded_forget(&pipeline->loaded, cached->route.plan);
        gp_plan_free(cached->route.plan);
        gp_cut_preview_free(&cached->route.cut);
        free(cached);
    }
    gp_program_free(excerpt->program);
    gp_text_free(&excerpt->signature);
    free(excerpt);
}

void gp_cache_drop(gp_pipeline *pipeline, gp_shape_cache **link) {
    gp_shape_cache *cache = *link;
    *link = cache->next;
    while (cache->excerpts) {
        cached_excerpt *excerpt = cache->excerpts;
        cache->excerpts = excerpt->next;
        free_excerpt(pipeline, excerpt);
    }
    gp_program_free(cache->program);
    gp_text_free(&cache->warnings);
    gp_text_free(&cache->signature);
    pthread_mutex_destroy(&cache->lock);
    free(cache);
}

static void drop_old_caches(gp_pipeline *pipeline) {
    int unused = 0;
    for (gp_shape_cache **link = &pipeline->caches; *link;)
        if (!(*link)->users && ++unused > MOST_CACHED_SHAPES)
            gp_cache_drop(pipeline, link);
        else
            link = &(*link)->next;
}

gp_shape_cache *gp_cache_use(gp_pipeline *pipeline, gp_text *signature) {
    pthread_mutex_lock(&pipeline->lock);
    gp_shape_cache **link = &pipeline->caches;
    while (*link && strcmp(gp_text_string(&(*link)->signature), gp_text_string(signature)) != 0)
        link = &(*link)->next;
    gp_shape_cache *cache = *link;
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

/* NULL if memory runs out. */
static cached_excerpt *excerpt_once(gp_shape_cache *cache, const gp_excerpt *excerpt) {
    cached_excerpt made = {cache->excerpts}, *found = cache->excerpts;
    gp_excerpt_signature(excerpt, &made.signature);
    while (found && strcmp(found->signature.data, gp_text_string(&made.signature)) != 0)
        found = found->next;
    if (made.signature.failed)
        found = NULL;
    else if (!found && (made.program = gp_program_excerpt(cache->program, excerpt)) &&
             (found = malloc(sizeof *found))) {
        *found = made;
        return cache->excerpts = found;
    }
    gp_program_free(made.program);
    gp_text_free(&made.signature);
    return found;
}

static const cached_plan *plan_once(const gp_pipeline *pipeline, cached_excerpt *excerpt,
                                    gp_placement most, gp_error *error) {
    for (const cached_plan *cached = excerpt->plans; cached; cached = cached->next)
        if (gp_placement_equal(cached->asked, most) || gp_placement_equal(cached->chosen, most))
            return cached;
    cached_plan *cached = malloc(sizeof *cached);
    if (!cached) {
        gp_fail_memory(error);
        return NULL;
    }
    *cached = (cached_plan){excerpt->plans, most, most};
    if (gp_budget_plan(&pipeline->budget, excerpt->program, &cached->chosen, &cached->route, error))
        return excerpt->plans = cached;
    free(cached);
    return NULL;
}

const gp_route *gp_cache_plan(const gp_pipeline *pipeline, gp_shape_cache *cache,
                              const gp_excerpt *excerpt, gp_placement *placement, gp_error *error) {
    pthread_mutex_lock(&cache->lock);
    cached_excerpt *known = excerpt_once(cache, excerpt);
    const cached_plan *cached = known ? plan_once(pipeline, known, *placement, error) : NULL;
    pthread_mutex_unlock(&cache->lock);
    if (!known)
        gp_fail_memory(error);
    if (cached)
        *placement = cached->chosen;
    return cached ? &cached->route : NULL;
}
