/* Hands out a plan's launches in order. They finish in any order, so each slot shows how far its
 * launch has come, and one that depends on others waits for that. It only ever waits for earlier
 * launches, which have all begun, so there is no deadlock. Waiters help other threads meanwhile. */
#ifndef GP_STREAM_ORDER_H
#define GP_STREAM_ORDER_H

#include "engine/plan/plan.h"

#include <pthread.h>

typedef struct {
    const gp_plan *plan;
    gp_pool *pool;
    _Atomic int64_t *positions; /* by slot: its launch, and how many actions that has run */
    atomic_bool stopped;
    pthread_mutex_t lock; /* over `next` */
    int64_t next;
    bool skips_once; /* the passes that run once have run */
} gp_order;

bool gp_order_init(gp_order *order, const gp_plan *plan, gp_pool *pool, gp_region *region);
void gp_order_free(gp_order *order);
void gp_order_restart(gp_order *order, bool skips_once);

/* Ends the slot's launch, if it has one, and gives it the next; GP_NONE when none is left. */
int64_t gp_order_take(gp_order *order, int slot);

/* Says that the slot's launch has run its first `actions`; on a device, that it has enqueued them.
 */
void gp_order_advance(gp_order *order, int slot, int actions);

/* The two waits fail if the stream has stopped. */

/* Until the launches up to `last` have finished with the store, or only those that write it. */
bool gp_order_await_store(gp_order *order, int store, int64_t last, bool writers_only,
                          gp_error *error);

/* Until the earlier launches of this launch's pass have run `action`. With the pass's number of
 * actions, until they have ended. */
bool gp_order_await_pass(gp_order *order, int64_t launch, int action, gp_error *error);

/* Wakes every waiter. Returns whether this call was the first. */
bool gp_order_stop(gp_order *order);

#endif
