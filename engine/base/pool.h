/* Worker threads. Any thread may start a loop, and the idle workers join it. */
#ifndef GP_BASE_POOL_H
#define GP_BASE_POOL_H

#include "engine/base/thread.h"

#include <stdint.h>

typedef struct gp_pool gp_pool;

/* One task of a loop. Returning false, with `error` set, drops those not yet handed out. */
typedef bool (*gp_task)(void *context, int64_t index, gp_error *error);

/* The thread that starts a loop counts as one of `threads`. The others start when first needed. */
gp_pool *gp_pool_create(int threads, gp_error *error);
void gp_pool_destroy(gp_pool *pool);
int gp_pool_threads(const gp_pool *pool);
int gp_pool_idle(gp_pool *pool); /* how many would join a loop begun now */

/* Runs task(context, 0 .. count - 1), handed out in that order, and returns when all have ended,
 * with the error of the lowest index that failed. It also fails, between two tasks, once the
 * calling thread's cancel flag is set. Tasks start no loop and wait for nothing but a lock or I/O.
 * A null `pool` runs them on the calling thread. */
bool gp_pool_for(gp_pool *pool, int64_t count, gp_task task, void *context, gp_error *error);

/* The same for long tasks that start loops and call gp_pool_wait themselves. They may run one
 * after another, so none may wait for one that has not begun. */
bool gp_pool_spawn(gp_pool *pool, int64_t count, gp_task task, void *context, gp_error *error);

/* Works on other threads' loops until `ready`. Whoever makes it true calls gp_pool_wake. */
void gp_pool_wait(gp_pool *pool, bool (*ready)(void *context), void *context);
void gp_pool_wake(gp_pool *pool);

/* While set, the calling thread's loops get no help from gp_pool_wait. A waiter that was caught in
 * a slow read when it became ready would hold up everything that waits for it in turn. */
void gp_pool_mark_io(bool does_io);

#endif
