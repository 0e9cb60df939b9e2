/* The process's worker threads. Any thread of the pool may start a loop; idle ones join it. */
#ifndef GP_BASE_POOL_H
#define GP_BASE_POOL_H

#include "engine/base/error.h"

#include <stddef.h>
#include <stdint.h>

typedef struct gp_pool gp_pool;

/* One turn of a loop. Returning false, with `error` set, cancels the turns not yet begun. */
typedef bool (*gp_task)(void *context, int64_t index, gp_error *error);

/* The calling thread counts as one of `threads`. The others start when first needed. */
gp_pool *gp_pool_create(int threads, gp_error *error);
void gp_pool_destroy(gp_pool *pool);
int gp_pool_threads(const gp_pool *pool);
int gp_pool_idle(gp_pool *pool); /* how many would join a loop begun now */

/* Runs task(context, 0 .. count - 1), begun in that order, and returns when all have ended, with
 * the error of the lowest index that failed. Tasks start no loop and wait for nothing but a lock
 * or I/O. A null `pool` runs them on the calling thread. */
bool gp_pool_for(gp_pool *pool, int64_t count, gp_task task, void *context, gp_error *error);

/* The same for long tasks that start loops and call gp_pool_wait themselves. They may run one
 * after another, so none may wait for one that has not begun. */
bool gp_pool_spawn(gp_pool *pool, int64_t count, gp_task task, void *context, gp_error *error);

/* Works on other threads' loops until `ready`. Whoever makes it true calls gp_pool_wake. */
void gp_pool_wait(gp_pool *pool, bool (*ready)(void *context), void *context);
void gp_pool_wake(gp_pool *pool);

/* While set, the calling thread's loops get no help from gp_pool_wait. A waiter caught in a read
 * when its turn comes would hold up every turn behind it. */
void gp_pool_mark_io(gp_pool *pool, bool does_io);

/* The calling thread's own memory in a pool that is not null, 64-byte aligned, valid until its task
 * ends; NULL on failure. */
void *gp_pool_scratch(gp_pool *pool, size_t bytes);

#endif
