#include "engine/stream/order.h"

typedef struct {
    gp_order *order;
    gp_counter *counter;
    int64_t ticket;
} waiter;

static bool may_go(void *context) {
    const waiter *w = context;
    return *w->counter >= w->ticket || w->order->stopped;
}

bool gp_order_await(gp_order *order, gp_counter *counter, int64_t ticket, gp_error *error) {
    waiter w = {order, counter, ticket};
    if (!may_go(&w))
        gp_pool_wait(order->pool, may_go, &w);
    return !order->stopped || gp_fail(error, GP_FAILED, "stopped");
}

void gp_order_advance(gp_order *order, gp_counter *counter) {
    ++*counter;
    gp_pool_wake(order->pool);
}

bool gp_order_stop(gp_order *order) {
    bool first = !atomic_exchange(&order->stopped, true);
    gp_pool_wake(order->pool);
    return first;
}
