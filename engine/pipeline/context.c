#include "engine/pipeline/context.h"

#include "engine/base/system.h"
#include "engine/cpu/cpu.h"
#include "engine/cuda/gpu.h"

#include <pthread.h>
#include <stdlib.h>

typedef struct {
    pthread_mutex_t lock;
    bool tried;
    gp_backend *backend;
    gp_error failure;
} lazy_backend;

struct gp_context {
    gp_context_options options;
    gp_pool *pool;
    lazy_backend backends[GP_BACKEND_CUDA + 1]; /* by gp_backend_kind */
};

enum { BACKENDS = sizeof((gp_context *)0)->backends / sizeof(lazy_backend) };

gp_context *gp_context_create(const gp_context_options *options, gp_error *error) {
    gp_context *context = calloc(1, sizeof *context);
    if (!context) {
        gp_fail_memory(error);
        return NULL;
    }
    context->options = *options;
    if (!options->threads)
        context->options.threads = gp_usable_threads();
    for (int i = 0; i < BACKENDS; i++)
        pthread_mutex_init(&context->backends[i].lock, NULL);
    int added = options->wants_gpu ? gp_cuda_traits.sleeping_threads : 0;
    context->pool = gp_pool_create(context->options.threads + added, error);
    if (context->pool)
        return context;
    gp_context_free(context);
    return NULL;
}

void gp_context_free(gp_context *context) {
    if (!context)
        return;
    for (lazy_backend *lazy = context->backends; lazy < context->backends + BACKENDS; lazy++) {
        if (lazy->backend)
            lazy->backend->close(lazy->backend);
        pthread_mutex_destroy(&lazy->lock);
    }
    gp_pool_destroy(context->pool);
    free(context);
}

gp_pool *gp_context_pool(const gp_context *context) {
    return context->pool;
}

int gp_context_threads(const gp_context *context) {
    return context->options.threads;
}

static gp_backend *open_backend(const gp_context_options *options, gp_backend_kind kind,
                                gp_error *error) {
    if (kind == GP_BACKEND_CUDA)
        return gp_cuda_open(options->device, !options->no_graph, error);
    gp_isa isa;
    return gp_isa_choose(&isa, error) ? gp_cpu_open(isa, error) : NULL;
}

gp_backend *gp_context_backend(gp_context *context, const gp_backend_traits *traits,
                               gp_error *error) {
    lazy_backend *lazy = &context->backends[traits->kind];
    pthread_mutex_lock(&lazy->lock);
    if (!lazy->tried)
        lazy->backend = open_backend(&context->options, traits->kind, &lazy->failure);
    lazy->tried = true;
    gp_backend *backend = lazy->backend;
    if (!backend)
        *error = lazy->failure;
    pthread_mutex_unlock(&lazy->lock);
    return backend;
}

void gp_context_forgive(gp_context *context, const gp_backend_traits *traits) {
    lazy_backend *lazy = &context->backends[traits->kind];
    pthread_mutex_lock(&lazy->lock);
    lazy->tried = lazy->backend != NULL;
    pthread_mutex_unlock(&lazy->lock);
}
