#include "engine/stream/order.h"

/* A position is one word, so that it changes at once: the launch, above the count of actions. */
enum { ACTION_BITS = 24 };
static const int64_t idle = INT64_MAX;

typedef struct {
    gp_order *order;
    int64_t last;
    int store;
    bool writers_only;
    int pass, action; /* where there is no store */
} waiter;

static int64_t launch_at(int64_t position) {
    return position >> ACTION_BITS;
}

static int actions_at(int64_t position) {
    return (int)(position & ((1 << ACTION_BITS) - 1));
}

bool gp_order_init(gp_order *order, const gp_plan *plan, gp_pool *pool, gp_region *region) {
    order->plan = plan;
    order->pool = pool;
    order->positions = GP_NEW(region, _Atomic int64_t, plan->slots);
    pthread_mutex_init(&order->lock, NULL);
    return order->positions != NULL;
}

void gp_order_free(gp_order *order) {
    pthread_mutex_destroy(&order->lock);
}

void gp_order_restart(gp_order *order, bool skips_once) {
    order->next = 0;
    order->skips_once = skips_once;
    for (int slot = 0; slot < order->plan->slots; slot++)
        order->positions[slot] = idle;
}

int64_t gp_order_take(gp_order *order, int slot) {
    const gp_plan *plan = order->plan;
    int64_t before = order->positions[slot];
    pthread_mutex_lock(&order->lock);
    while (order->skips_once && order->next < plan->launch_count &&
           plan->passes[plan->launches[order->next].pass].once)
        order->next++;
    int64_t launch = order->next < plan->launch_count && !order->stopped ? order->next++ : GP_NONE;
    order->positions[slot] = launch == GP_NONE ? idle : launch << ACTION_BITS;
    pthread_mutex_unlock(&order->lock);
    if (before == idle)
        return launch;
    /* Only a table's rows wait for the very end of a launch. */
    const gp_pass *ended = &plan->passes[plan->launches[launch_at(before)].pass];
    if (ended->actions[ended->action_count - 1].step->role == GP_STEP_TABLE)
        gp_pool_wake(order->pool);
    return launch;
}

static bool is_awaited(const gp_pass *pass, int first, int end) {
    for (int i = 0; i < pass->store_use_count; i++)
        if (pass->store_uses[i].last >= first && pass->store_uses[i].last < end)
            return true;
    for (int a = first; a < end; a++)
        if (pass->actions[a].step->spec.state_bytes)
            return true;
    return gp_step_has_state(pass->actions[end - 1].step);
}

void gp_order_advance(gp_order *order, int slot, int actions) {
    int64_t before = order->positions[slot];
    order->positions[slot] = launch_at(before) << ACTION_BITS | actions;
    const gp_pass *pass = &order->plan->passes[order->plan->launches[launch_at(before)].pass];
    if (is_awaited(pass, actions_at(before), actions))
        gp_pool_wake(order->pool);
}

static bool holds_up(const waiter *w, int64_t position) {
    const gp_plan *plan = w->order->plan;
    if (launch_at(position) > w->last)
        return false;
    int p = plan->launches[launch_at(position)].pass;
    if (w->store == GP_NONE)
        return p == w->pass && actions_at(position) <= w->action;
    for (int i = 0; i < plan->passes[p].store_use_count; i++) {
        const gp_store_use *use = &plan->passes[p].store_uses[i];
        if (use->store == w->store && (use->writes || !w->writers_only) &&
            actions_at(position) <= use->last)
            return true;
    }
    return false;
}

static bool may_go(void *context) {
    const waiter *w = context;
    for (int slot = 0; slot < w->order->plan->slots && !w->order->stopped; slot++)
        if (holds_up(w, w->order->positions[slot]))
            return false;
    return true;
}

static bool await(waiter *w, gp_error *error) {
    if (!may_go(w))
        gp_pool_wait(w->order->pool, may_go, w);
    return !w->order->stopped || gp_fail(error, GP_FAILED, "stopped");
}

bool gp_order_await_store(gp_order *order, int store, int64_t last, bool writers_only,
                          gp_error *error) {
    return await(&(waiter){order, last, store, writers_only}, error);
}

bool gp_order_await_pass(gp_order *order, int64_t launch, int action, gp_error *error) {
    int pass = order->plan->launches[launch].pass;
    return await(&(waiter){order, launch - 1, GP_NONE, .pass = pass, .action = action}, error);
}

bool gp_order_stop(gp_order *order) {
    bool first = !atomic_exchange(&order->stopped, true);
    gp_pool_wake(order->pool);
    return first;
}
