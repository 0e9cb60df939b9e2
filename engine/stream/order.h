/* Slots finish in any order. Where order matters, a turn waits for a counter to reach its ticket.
 * It only ever waits for earlier turns, so there is no deadlock. */
#ifndef GP_STREAM_ORDER_H
#define GP_STREAM_ORDER_H

#include "engine/base/pool.h"

#include <stdatomic.h>

typedef _Atomic int64_t gp_counter;

/* How many turns have finished writing and reading a store. */
typedef struct {
    gp_counter writes, reads;
} gp_store_clock;

/* How many earlier turns write and read a store. */
typedef struct {
    int64_t writes, reads;
} gp_store_ticket;

typedef struct {
    gp_pool *pool;
    atomic_bool stopped;
    gp_counter submitted; /* turns handed to the device */
    gp_store_clock *stores;
} gp_order;

/* Helps other threads meanwhile. Fails if the stream has stopped. */
bool gp_order_await(gp_order *order, gp_counter *counter, int64_t ticket, gp_error *error);
void gp_order_advance(gp_order *order, gp_counter *counter);

/* Wakes every waiter. Returns whether this call was the first. */
bool gp_order_stop(gp_order *order);

#endif
