#include "engine/base/pool.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

typedef struct loop {
    struct loop *next;
    gp_task task;
    void *context;
    gp_error *error;
    const gp_cancel_flag *cancel;
    int64_t count, begun, running, failed_index;
    bool is_long, is_io;
} loop;

struct gp_pool {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    loop *loops; /* oldest first: it is the one that the others are most likely to wait for */
    int threads, started, sleeping;
    bool closing;
    pthread_t workers[]; /* the first is unused: it stands for the thread that starts a loop */
};

static _Thread_local bool thread_does_io;

/* Which loops a thread may join. Each level includes those before it. */
typedef enum { JOIN_COMPUTING, JOIN_SHORT, JOIN_ANY } joinable;

static bool run_task(const loop *job, int64_t index, gp_error *error) {
    const gp_cancel_flag *own = gp_cancel_watch(job->cancel);
    bool ok = gp_keep_going(error) && job->task(job->context, index, error);
    gp_cancel_watch(own);
    return ok;
}

/* Of very many tasks a thread takes several at once, or it would mostly wait for the lock. */
static int64_t tasks_to_take(const gp_pool *pool, const loop *job) {
    enum { TAKES_FOR_A_THREAD = 32, MOST = 64 };
    int64_t share = (job->count - job->begun) / pool->threads / TAKES_FOR_A_THREAD;
    return job->is_long || share < 1 ? 1 : share < MOST ? share : MOST;
}

/* Called with the lock held, which is released while the tasks run. */
static void run_next_tasks(gp_pool *pool, loop *job) {
    int64_t index = job->begun, end = job->begun += tasks_to_take(pool, job);
    job->running++;
    pthread_mutex_unlock(&pool->lock);
    gp_error error;
    while (index < end && run_task(job, index, &error))
        index++;
    pthread_mutex_lock(&pool->lock);
    if (index < end && index < job->failed_index) {
        job->failed_index = index;
        job->begun = job->count;
        *job->error = error;
    }
    if (--job->running == 0 && job->begun == job->count)
        pthread_cond_broadcast(&pool->changed);
}

/* A thread in the middle of a long task must not take another: that one could wait for the first,
 * which lies below it on the same stack. */
static void work_or_sleep(gp_pool *pool, joinable joins) {
    loop *chosen = NULL;
    for (loop *job = pool->loops; job; job = job->next) {
        if (job->begun == job->count || (job->is_long && joins < JOIN_ANY) ||
            (job->is_io && joins < JOIN_SHORT))
            continue;
        if (!chosen || (job->is_long && !chosen->is_long))
            chosen = job;
    }
    if (chosen) {
        run_next_tasks(pool, chosen);
        return;
    }
    pool->sleeping++;
    pthread_cond_wait(&pool->changed, &pool->lock);
    pool->sleeping--;
}

static void *worker_main(void *argument) {
    gp_pool *pool = argument;
    gp_scope_enter(NULL);
    pthread_mutex_lock(&pool->lock);
    while (!pool->closing)
        work_or_sleep(pool, JOIN_ANY);
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

/* A thread that cannot be started only costs speed: the caller runs every task itself. */
static void start_workers(gp_pool *pool, int64_t wanted) {
    if (wanted <= 0 || pool->started == pool->threads)
        return;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    for (; wanted > 0 && pool->started < pool->threads; wanted--) {
        if (pthread_create(&pool->workers[pool->started], NULL, worker_main, pool) != 0)
            break;
        pool->started++;
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static bool run_loop(gp_pool *pool, loop *job) {
    job->cancel = gp_cancel_watched();
    if (!pool || job->count <= 1) {
        for (int64_t index = 0; index < job->count; index++)
            if (!run_task(job, index, job->error))
                return false;
        return true;
    }
    job->failed_index = INT64_MAX;
    job->is_io = thread_does_io;
    pthread_mutex_lock(&pool->lock);
    loop **link = &pool->loops;
    while (*link)
        link = &(*link)->next;
    *link = job;
    start_workers(pool, job->count - 1 - pool->sleeping);
    pthread_cond_broadcast(&pool->changed);
    while (job->begun < job->count)
        run_next_tasks(pool, job);
    while (job->running)
        work_or_sleep(pool, JOIN_SHORT);
    for (link = &pool->loops; *link != job;)
        link = &(*link)->next;
    *link = job->next;
    pthread_mutex_unlock(&pool->lock);
    return job->failed_index == INT64_MAX;
}

bool gp_pool_for(gp_pool *pool, int64_t count, gp_task task, void *context, gp_error *error) {
    loop job = {.task = task, .context = context, .error = error, .count = count};
    return run_loop(pool, &job);
}

bool gp_pool_spawn(gp_pool *pool, int64_t count, gp_task task, void *context, gp_error *error) {
    loop job = {.task = task, .context = context, .error = error, .count = count, .is_long = true};
    return run_loop(pool, &job);
}

void gp_pool_wait(gp_pool *pool, bool (*ready)(void *context), void *context) {
    pthread_mutex_lock(&pool->lock);
    while (!ready(context))
        work_or_sleep(pool, JOIN_COMPUTING);
    pthread_mutex_unlock(&pool->lock);
}

void gp_pool_mark_io(bool does_io) {
    thread_does_io = does_io;
}

void gp_pool_wake(gp_pool *pool) {
    pthread_mutex_lock(&pool->lock);
    pthread_cond_broadcast(&pool->changed);
    pthread_mutex_unlock(&pool->lock);
}

gp_pool *gp_pool_create(int threads, gp_error *error) {
    gp_pool *pool = calloc(1, sizeof *pool + (size_t)threads * sizeof(pthread_t));
    if (!pool) {
        gp_fail_memory(error);
        return NULL;
    }
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->changed, NULL);
    pool->threads = threads;
    pool->started = 1;
    return pool;
}

void gp_pool_destroy(gp_pool *pool) {
    if (!pool)
        return;
    pthread_mutex_lock(&pool->lock);
    pool->closing = true;
    pthread_cond_broadcast(&pool->changed);
    pthread_mutex_unlock(&pool->lock);
    for (int i = 1; i < pool->started; i++)
        pthread_join(pool->workers[i], NULL);
    pthread_cond_destroy(&pool->changed);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}

int gp_pool_threads(const gp_pool *pool) {
    return pool ? pool->threads : 1;
}

int gp_pool_idle(gp_pool *pool) {
    pthread_mutex_lock(&pool->lock);
    int idle = pool->sleeping + pool->threads - pool->started;
    pthread_mutex_unlock(&pool->lock);
    return idle;
}
