#include "engine/api/kept.h"

#include "engine/base/system.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_IDLE = 16, MOST_IDLE_CONTEXTS = 3, SPARE_PLANS = 3 };

/* Idle pipelines may hold one part in so many of what is free. */
enum { IDLE_SHARE = 8 };

/* Looking at the machine takes longer than a small run, so it is done only this often. */
#define LOOK_SECONDS 1.0

typedef struct gp_kept_context {
    struct gp_kept_context *next;
    gp_context_options options;
    gp_context *context;
    int users;
    double measured_at;
} kept_context;

/* In both lists the one used last comes first. */
typedef struct {
    gp_kept *kept;
    kept_context *contexts;
} lists;

typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t left; /* a run has given memory back */
    lists all;
    uint64_t turns;
    int freeing; /* how many threads are giving back memory that the account no longer shows */
    int threads;
    size_t free_bytes;
    double looked_at;
} process_state;

static process_state process = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};

/* The child has none of the threads, and may not touch the GPU; so it frees nothing. */
static void start_afresh(void) {
    process = (process_state){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};
}

static void watch_forks(void) {
    pthread_atfork(NULL, NULL, start_afresh);
}

static void lock(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    pthread_mutex_lock(&process.lock);
}

/* --- Letting go. */

static void drop_pipeline(gp_kept *kept) {
    gp_pipeline_free(kept->pipeline);
    free(kept->dumps);
    kept->pipeline = NULL;
    kept->dumps = NULL;
    lock();
    kept->held = (gp_plan_need){0};
    pthread_mutex_unlock(&process.lock);
}

static void leave_context(kept_context *left, lists *doomed) {
    lock();
    if (left)
        left->users--;
    int idle = 0;
    for (kept_context **link = &process.all.contexts, *at; (at = *link);)
        if (!at->users && ++idle > MOST_IDLE_CONTEXTS) {
            *link = at->next;
            at->next = doomed->contexts;
            doomed->contexts = at;
        } else {
            link = &at->next;
        }
    pthread_mutex_unlock(&process.lock);
}

static void *free_lists(void *argument) {
    lists *doomed = argument;
    for (gp_kept *kept; (kept = doomed->kept); free(kept)) {
        doomed->kept = kept->next;
        drop_pipeline(kept);
        leave_context(kept->context, doomed);
        gp_graph_free(kept->graph);
        gp_text_free(&kept->warnings);
        gp_text_free(&kept->key);
    }
    for (kept_context *context; (context = doomed->contexts); free(context)) {
        doomed->contexts = context->next;
        gp_context_free(context->context);
    }
    return NULL;
}

/* On a thread of its own, since freeing makes a GPU the calling thread's current one. */
static void unlock_and_free(lists *doomed) {
    bool has_any = doomed->kept;
    process.freeing += has_any;
    pthread_mutex_unlock(&process.lock);
    if (!has_any)
        return;
    pthread_t thread;
    if (pthread_create(&thread, NULL, free_lists, doomed) == 0)
        pthread_join(thread, NULL);
    free_lists(doomed);
    lock();
    process.freeing--;
    pthread_mutex_unlock(&process.lock);
    pthread_cond_broadcast(&process.left);
}

static void unlink_kept(const gp_kept *kept) {
    gp_kept **link = &process.all.kept;
    while (*link != kept)
        link = &(*link)->next;
    *link = kept->next;
}

static void doom(gp_kept *kept, lists *doomed) {
    unlink_kept(kept);
    kept->next = doomed->kept;
    doomed->kept = kept;
}

void gp_kept_forget(const void *owner) {
    lists doomed = {0};
    lock();
    for (gp_kept *kept = process.all.kept, *next; kept; kept = next) {
        next = kept->next;
        if (kept->owner == owner)
            doom(kept, &doomed);
    }
    unlock_and_free(&doomed);
}

/* --- The account. The lock is held. */

static bool any_is_admitted(void) {
    const gp_kept *kept = process.all.kept;
    while (kept && !kept->is_admitted)
        kept = kept->next;
    return kept;
}

/* What runs have taken does not show as used until they touch it, so it waits for them to end. */
static void look_at_machine(void) {
    double now = gp_seconds();
    if (process.threads && (now < process.looked_at + LOOK_SECONDS || any_is_admitted()))
        return;
    process.looked_at = now;
    process.threads = gp_usable_threads();
    process.free_bytes = gp_free_memory();
    for (const gp_kept *kept = process.all.kept; kept; kept = kept->next)
        process.free_bytes += kept->held.host_bytes;
}

static void add(gp_plan_need *sum, gp_plan_need more) {
    sum->host_bytes += more.host_bytes;
    sum->device_bytes += more.device_bytes;
}

static bool is_within(gp_plan_need bytes, gp_plan_need most) {
    return bytes.host_bytes <= most.host_bytes && bytes.device_bytes <= most.device_bytes;
}

/* Runs that state no budget have all that is free, so the others take from theirs too. */
static bool takes_from(const gp_kept *other, const gp_kept *kept) {
    return other != kept && (!kept->memory || other->memory == kept->memory);
}

static gp_plan_need bytes_in_use(const gp_kept *kept) {
    return kept->is_admitted ? kept->demand.need : kept->is_taken ? kept->held : (gp_plan_need){0};
}

static bool has_room(const gp_kept *kept, gp_demand demand) {
    gp_plan_need sum = demand.need;
    for (const gp_kept *other = process.all.kept; other; other = other->next) {
        if (!takes_from(other, kept))
            continue;
        if (other->turn && other->memory == kept->memory &&
            (!kept->turn || other->turn < kept->turn))
            return false;
        add(&sum, bytes_in_use(other));
    }
    return is_within(sum, demand.budget);
}

/* Dooms the idle ones, but for the newest that fit in its budget beside all that are taken. */
static void make_room(const gp_kept *kept, lists *doomed) {
    gp_plan_need sum = kept->demand.need;
    for (const gp_kept *other = process.all.kept; other; other = other->next)
        if (takes_from(other, kept))
            add(&sum, bytes_in_use(other));
    for (gp_kept *other = process.all.kept, *next; other; other = next) {
        next = other->next;
        if (!takes_from(other, kept) || other->is_taken)
            continue;
        add(&sum, other->held);
        if (!is_within(sum, kept->demand.budget))
            doom(other, doomed);
    }
}

static void trim_idle(lists *doomed) {
    gp_plan_need sum = {0};
    int idle = 0;
    for (gp_kept *kept = process.all.kept, *next; kept; kept = next) {
        next = kept->next;
        if (kept->is_taken)
            continue;
        gp_plan_need with = sum, most = {process.free_bytes / IDLE_SHARE, SIZE_MAX};
        if (kept->held.device_bytes)
            most.device_bytes = kept->device_free_bytes / IDLE_SHARE;
        add(&with, kept->held);
        if (kept->graph && is_within(with, most) && ++idle <= MOST_IDLE)
            sum = with;
        else
            doom(kept, doomed);
    }
}

/* What it kept from its last run may be just what the others are waiting for. */
static void unload(gp_kept *kept) {
    pthread_mutex_unlock(&process.lock);
    gp_pipeline_unload(kept->pipeline);
    lock();
    kept->held = (gp_plan_need){0};
    pthread_cond_broadcast(&process.left);
}

static bool await_room(gp_kept *kept, gp_demand demand, gp_error *error) {
    bool ok = true;
    while (!kept->is_admitted && (process.freeing || !has_room(kept, demand)) &&
           (ok = gp_keep_going(error))) {
        kept->turn = kept->turn ? kept->turn : ++process.turns;
        struct timespec until = gp_time_after(1e-3 * GP_CANCEL_POLL_MS);
        if (!process.freeing && !is_within(kept->held, (gp_plan_need){0}))
            unload(kept);
        else
            pthread_cond_timedwait(&process.left, &process.lock, &until);
    }
    if (kept->turn)
        pthread_cond_broadcast(&process.left);
    kept->turn = 0;
    return ok;
}

bool gp_kept_admit(gp_kept *kept, gp_demand demand, gp_error *error) {
    lists doomed = {0};
    lock();
    bool ok = await_room(kept, demand, error);
    if (ok && (!kept->is_admitted || !is_within(demand.need, kept->demand.need))) {
        kept->demand = demand;
        kept->is_admitted = true;
        make_room(kept, &doomed);
    }
    unlock_and_free(&doomed);
    return ok;
}

bool gp_kept_admit_again(gp_kept *kept) {
    lock();
    bool is_admitted = kept->is_admitted = has_room(kept, kept->demand);
    pthread_mutex_unlock(&process.lock);
    return is_admitted;
}

/* --- Taking and giving back. */

static gp_kept *new_kept(const void *owner, const char *key, size_t memory) {
    gp_kept *kept = malloc(sizeof *kept);
    if (!kept)
        return NULL;
    *kept =
        (gp_kept){.quick_bytes = -1, .next = process.all.kept, .owner = owner, .memory = memory};
    gp_text_puts(&kept->key, key);
    if (!kept->key.failed)
        return process.all.kept = kept;
    free(kept);
    return NULL;
}

gp_kept *gp_kept_take(const void *owner, const char *key, size_t memory) {
    lock();
    look_at_machine();
    gp_kept *kept = process.all.kept;
    while (kept && (kept->is_taken || kept->owner != owner || kept->memory != memory ||
                    strcmp(gp_text_string(&kept->key), key) != 0))
        kept = kept->next;
    if (kept || (kept = new_kept(owner, key, memory))) {
        kept->is_taken = true;
        kept->threads = process.threads;
        kept->free_bytes = GP_MAX(process.free_bytes, 1);
    }
    pthread_mutex_unlock(&process.lock);
    return kept;
}

void gp_kept_give_back(gp_kept *kept) {
    lists doomed = {0};
    gp_plan_need held =
        kept->pipeline ? gp_pipeline_loaded_bytes(kept->pipeline) : (gp_plan_need){0};
    lock();
    kept->held = held;
    kept->is_taken = kept->is_admitted = false;
    unlink_kept(kept);
    kept->next = process.all.kept;
    process.all.kept = kept;
    trim_idle(&doomed);
    unlock_and_free(&doomed);
    pthread_cond_broadcast(&process.left);
}

static bool are_alike(const gp_context_options *a, const gp_context_options *b) {
    return a->threads == b->threads && a->wants_gpu == b->wants_gpu && a->device == b->device;
}

static kept_context *join_context(const gp_context_options *options, gp_error *error) {
    lock();
    kept_context **link = &process.all.contexts;
    while (*link && !are_alike(&(*link)->options, options))
        link = &(*link)->next;
    kept_context *found = *link;
    if (found) {
        *link = found->next;
    } else if (!(found = calloc(1, sizeof *found))) {
        gp_fail_memory(error);
    } else if (!(found->context = gp_context_create(options, error))) {
        free(found);
        found = NULL;
    }
    if (found) {
        found->options = *options;
        found->users++;
        found->next = process.all.contexts;
        process.all.contexts = found;
    }
    pthread_mutex_unlock(&process.lock);
    return found;
}

/* Others in the process, such as a learned model, take and free its memory too. A GPU that fails
 * here fails again where the run can say so. */
static void look_at_gpu(gp_kept *kept) {
    kept_context *context = kept->context;
    gp_error ignored;
    gp_backend *gpu = gp_context_backend(context->context, &gp_cuda_traits, &ignored);
    double now = gp_seconds();
    lock();
    bool is_due = now > context->measured_at + LOOK_SECONDS && !any_is_admitted();
    context->measured_at = is_due ? now : context->measured_at;
    pthread_mutex_unlock(&process.lock);
    if (gpu && is_due)
        gpu->measure(gpu, &ignored);
    kept->gpu = gpu;
    kept->device_free_bytes = gpu ? gpu->free_bytes : 0;
}

gp_context *gp_kept_context(gp_kept *kept, const gp_context_options *options, gp_error *error) {
    if (!kept->context || !are_alike(&kept->options, options)) {
        lists doomed = {0};
        kept_context *left = kept->context;
        drop_pipeline(kept);
        kept->options = *options;
        kept->gpu = NULL;
        kept->context = join_context(options, error);
        leave_context(left, &doomed);
        free_lists(&doomed);
    }
    if (kept->context)
        gp_context_forgive(kept->context->context, &gp_cuda_traits);
    if (kept->context && options->wants_gpu)
        look_at_gpu(kept);
    return kept->context ? kept->context->context : NULL;
}

gp_pipeline *gp_kept_pipeline(gp_kept *kept, const gp_pipeline_options *options, gp_error *error) {
    size_t then = kept->planned_free_bytes, now = options->free_bytes;
    if (!kept->memory && (now < then / 8 * 7 || now / 2 > then))
        drop_pipeline(kept);
    if (kept->pipeline)
        return kept->pipeline;
    size_t dump_bytes = (size_t)options->lower.dump_count * sizeof(int);
    free(kept->dumps);
    if (!(kept->dumps = malloc(dump_bytes + 1))) {
        gp_fail_memory(error);
        return NULL;
    }
    gp_pipeline_options own = *options;
    own.lower = (gp_lower_options){memcpy(kept->dumps, options->lower.dumps, dump_bytes),
                                   options->lower.dump_count};
    own.spare_plans = SPARE_PLANS;
    kept->planned_free_bytes = now;
    return kept->pipeline = gp_pipeline_create(kept->context->context, kept->graph, &own, error);
}
