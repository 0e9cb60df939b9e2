/* A pass runs as a few lists of commands. On a device a list is one recorded graph, and ends only
 * at a host step. On the CPU it is one chain, so that a launch holds a store no longer than it
 * must. */
#include "engine/base/system.h"
#include "engine/stream/slot.h"

static bool is_host_step(const gp_pass *pass, int a) {
    return pass->actions[a].step->role == GP_STEP_HOST;
}

static int first_that_runs(const gp_pass *pass) {
    int a = 0;
    while (a < pass->action_count && !gp_action_runs(&pass->actions[a]))
        a++;
    return a;
}

/* The action after the list, or the host step, that starts at `first`. */
static int end_of_list(const gp_slot *slot, int first) {
    const gp_pass *pass = slot->work.pass;
    if (!gp_slot_is_on_device(slot) || is_host_step(pass, first))
        return pass->actions[first].chain.end + 1;
    int end = first;
    while (end < pass->action_count && !is_host_step(pass, end))
        end++;
    return end;
}

static gp_command_list **lists_of(const gp_slot *slot) {
    return &slot->lists[slot->work.pass - slot->stream->plan->passes];
}

static bool make_lists(gp_slot *slot, gp_error *error) {
    const gp_stream *stream = slot->stream;
    const gp_pass *pass = slot->work.pass;
    gp_command_list *lists = GP_NEW(&slot->region, gp_command_list, pass->action_count);
    gp_command *commands = GP_NEW(&slot->region, gp_command, pass->action_count);
    if (!lists || !commands)
        return gp_fail_memory(error);
    for (int first = first_that_runs(pass), end; first < pass->action_count; first = end) {
        end = end_of_list(slot, first);
        if (is_host_step(pass, first))
            continue;
        for (int a = first; a < end; a++)
            commands[a] = gp_plan_command(stream->plan, pass, a, first, &slot->memory);
        lists[first] = (gp_command_list){&commands[first], end - first};
        if (gp_slot_is_on_device(slot) &&
            !stream->backend->record(slot->queue, &lists[first], error))
            return false;
    }
    *lists_of(slot) = lists;
    return true;
}

/* Pinning follows the first read, which has already brought in the pages, on several threads. */
static void pin_staging(gp_slot *slot) {
    const gp_stream *stream = slot->stream;
    gp_error error;
    slot->tried_pinning = true;
    if (!stream->backend->pin(slot->queue, slot->host, gp_plan_host_bytes(stream->plan, 1), &error))
        gp_log_say(stream->io->common_log, GP_LOG_WARNING,
                   "%s; going on with slower copies to and from the GPU", error.text);
}

static bool stays_on_device(const gp_slot *slot) {
    return slot->stream->plan->options.stays_on_device;
}

static bool warm_up(gp_slot *slot, gp_error *error) {
    bool pins = gp_slot_is_on_device(slot) && !slot->tried_pinning && !stays_on_device(slot);
    bool lists = !*lists_of(slot) && !slot->borrows;
    if (!pins && !lists)
        return true;
    double start = gp_seconds();
    if (pins)
        pin_staging(slot);
    bool ok = !lists || make_lists(slot, error);
    gp_trace_span(slot->stream->io->trace, GP_STAGE_START, start, gp_seconds());
    return ok;
}

/* A reader waits for the launches that write its planes. A writer waits until its entries are free,
 * and a reduction for all before it, since it adds to their results. */
static bool await_store(gp_slot *slot, int a, gp_error *error) {
    const gp_action *action = &slot->work.pass->actions[a];
    const gp_resident_store *store = &slot->stream->plan->stores[action->store];
    const gp_stored_plane *stored = store->planes;
    bool reads = action->kind == GP_ACTION_FETCH;
    int64_t last = GP_NONE;
    if (!reads && action->step->role == GP_STEP_REDUCE)
        last = slot->launch - 1;
    else
        GP_EACH_PLANE (plane, &slot->work.actions[a], 1)
            last = GP_MAX(last, reads ? stored[plane].made_by : stored[plane].free_after);
    return gp_order_await_store(&slot->stream->order, store->owner, last, reads, error);
}

static bool await_stores(gp_slot *slot, int first, int end, gp_error *error) {
    const gp_action *actions = slot->work.pass->actions;
    for (int a = first; slot->work.pass->store_use_count && a < end; a++) {
        for (int i = 0; i < gp_action_inputs(&actions[a]); i++)
            if (actions[actions[a].in[i]].store != GP_NONE &&
                !await_store(slot, actions[a].in[i], error))
                return false;
        if (actions[a].store != GP_NONE && !await_store(slot, a, error))
            return false;
    }
    return true;
}

static bool await_states(gp_slot *slot, int first, int end, gp_error *error) {
    for (int a = first; a < end; a++)
        if (slot->work.pass->actions[a].step->spec.state_bytes &&
            !gp_order_await_pass(&slot->stream->order, slot->launch, a, error))
            return false;
    return true;
}

/* Launches that share memory have waited only until the earlier ones were enqueued. So each such
 * list also follows, on the device, the one enqueued before it. Their copies still overlap. */
static bool enqueue_in_order(gp_slot *slot, const gp_command_list *list, gp_error *error) {
    gp_stream *stream = slot->stream;
    gp_backend *backend = stream->backend;
    pthread_mutex_lock(&stream->enqueueing);
    bool ok = !stream->last_queue || backend->follow(slot->queue, stream->last_queue, error);
    ok = ok && backend->run(slot->queue, list, error) &&
         backend->mark(slot->queue, GP_COMPUTED, error);
    stream->last_queue = slot->queue;
    pthread_mutex_unlock(&stream->enqueueing);
    return ok;
}

static bool run_list(gp_slot *slot, const gp_command_list *list, gp_error *error) {
    gp_backend *backend = slot->stream->backend;
    if (gp_slot_is_on_device(slot))
        return slot->work.pass->shares_memory ? enqueue_in_order(slot, list, error)
                                              : backend->run(slot->queue, list, error);
    double start = gp_seconds();
    bool ok = backend->run(slot->queue, list, error);
    gp_trace_span(slot->stream->io->trace, GP_STAGE_COMPUTE, start, gp_seconds());
    return ok;
}

static bool download_for_host_step(gp_slot *slot, const gp_action *action, gp_error *error) {
    for (int i = 0; i < gp_action_inputs(action); i++)
        if (!gp_transfer_for_host_step(slot, action->in[i], true, error))
            return false;
    return slot->stream->backend->wait(slot->queue, error);
}

static bool run_host_step(gp_slot *slot, int a, gp_error *error) {
    gp_stream *stream = slot->stream;
    const gp_pass *pass = slot->work.pass;
    const gp_step *step = pass->actions[a].step;
    if (!slot->work.actions[a].planes)
        return true;
    if (gp_slot_is_on_device(slot) && !download_for_host_step(slot, &pass->actions[a], error))
        return false;
    void *state = stream->io->host_state;
    if (gp_step_has_state(step)) {
        state = stream->host_states[pass - stream->plan->passes][a];
        if (!gp_order_await_pass(&stream->order, slot->launch, a, error))
            return false;
    }
    double start = gp_seconds();
    gp_call call = gp_plan_host_call(pass, a, slot->host, slot->host_maps);
    if (!step->spec.host->run(&call, state, error))
        return state != stream->io->host_state || !state
                   ? gp_graph_locate(stream->plan->program->graph, step->node, NULL, error)
                   : false;
    if (gp_slot_is_on_device(slot))
        return gp_transfer_for_host_step(slot, a, false, error);
    gp_trace_span(stream->io->trace, GP_STAGE_COMPUTE, start, gp_seconds());
    return true;
}

static bool run_actions(gp_slot *slot, int first, int end, gp_error *error) {
    if (!slot->borrows)
        return run_list(slot, &(*lists_of(slot))[first], error);
    gp_command commands[GP_MOST_BORROWING_ACTIONS];
    for (int a = first; a < end; a++)
        commands[a] = gp_plan_command(slot->stream->plan, slot->work.pass, a, first, &slot->memory);
    return run_list(slot, &(gp_command_list){&commands[first], end - first}, error);
}

static bool run_pass(gp_slot *slot, gp_error *error) {
    const gp_pass *pass = slot->work.pass;
    for (int first = first_that_runs(pass), end; first < pass->action_count; first = end) {
        end = end_of_list(slot, first);
        if (!await_stores(slot, first, end, error) || !await_states(slot, first, end, error))
            return false;
        if (!(is_host_step(pass, first) ? run_host_step(slot, first, error)
                                        : run_actions(slot, first, end, error)))
            return false;
        gp_order_advance(&slot->stream->order, gp_slot_index(slot), end);
    }
    return true;
}

/* The device's clock gives only lengths, so the spans are laid backwards from now. */
static bool trace_device(gp_slot *slot, gp_error *error) {
    static const gp_stage stages[GP_MILESTONES] = {[GP_UPLOADED] = GP_STAGE_UPLOAD,
                                                   [GP_COMPUTED] = GP_STAGE_COMPUTE,
                                                   [GP_DOWNLOADED] = GP_STAGE_DOWNLOAD};
    double end = gp_seconds(), seconds = 0;
    for (gp_milestone to = GP_DOWNLOADED; to > GP_BEGUN; to--, end -= seconds) {
        if (!slot->stream->backend->elapsed(slot->queue, to - 1, to, &seconds, error))
            return false;
        gp_trace_span(slot->stream->io->trace, stages[to], end - seconds, end);
    }
    return true;
}

static bool fetch_raw_rows(gp_slot *slot, gp_error *error) {
    const gp_pass *pass = slot->work.pass;
    bool any = false;
    for (int a = pass->action_count - 1; pass->actions[a].step->role == GP_STEP_TABLE; a--) {
        any |= slot->work.actions[a].planes > 0;
        if (slot->work.actions[a].planes && !gp_download_raw_rows(slot, a, error))
            return false;
    }
    return !any || slot->stream->backend->wait(slot->queue, error);
}

/* A run that stays on the device is often so short that timing its stages would lengthen it. */
static bool mark(gp_slot *slot, gp_milestone milestone, gp_error *error) {
    return stays_on_device(slot) || slot->stream->backend->mark(slot->queue, milestone, error);
}

static bool upload(gp_slot *slot, gp_error *error) {
    return mark(slot, GP_BEGUN, error) && gp_upload_maps(slot, error) &&
           gp_upload_sources(slot, error) && mark(slot, GP_UPLOADED, error);
}

static bool download(gp_slot *slot, gp_error *error) {
    gp_backend *backend = slot->stream->backend;
    /* enqueue_in_order has made its own mark, which other queues may be following. */
    if (!slot->work.pass->shares_memory && !mark(slot, GP_COMPUTED, error))
        return false;
    if (!gp_download_outputs(slot, error))
        return false;
    bool has_ended = stays_on_device(slot)
                         ? backend->spin(slot->queue, error)
                         : backend->wait(slot->queue, error) && trace_device(slot, error);
    return has_ended && fetch_raw_rows(slot, error);
}

bool gp_slot_compute(gp_slot *slot, gp_error *error) {
    if (gp_slot_is_on_device(slot))
        gp_slot_borrow(slot);
    if (!warm_up(slot, error))
        return false;
    if (!gp_slot_is_on_device(slot))
        return run_pass(slot, error);
    return upload(slot, error) && run_pass(slot, error) && download(slot, error);
}

bool gp_slot_next_portion(gp_slot *slot, int action, gp_error *error) {
    gp_backend *backend = slot->stream->backend;
    gp_command command =
        gp_plan_command(slot->stream->plan, slot->work.pass, action, action, &slot->memory);
    gp_command_list list = {&command, 1};
    if (!gp_slot_is_on_device(slot))
        return run_list(slot, &list, error);
    if (!gp_upload_maps(slot, error) || !backend->run(slot->queue, &list, error))
        return false;
    return gp_download_portion(slot, action, error) && backend->wait(slot->queue, error) &&
           gp_download_raw_rows(slot, action, error) && backend->wait(slot->queue, error);
}

bool gp_slot_time(gp_slot *slot, int times, double *seconds, gp_error *error) {
    gp_backend *backend = slot->stream->backend;
    const gp_command_list *lists = *lists_of(slot);
    double start = gp_seconds();
    bool ok = !gp_slot_is_on_device(slot) ||
              (backend->attach(slot->queue, error) && backend->mark(slot->queue, GP_BEGUN, error));
    for (int i = 0; i < times; i++)
        for (int a = 0; ok && a < slot->work.pass->action_count; a++)
            ok = !lists[a].count || backend->run(slot->queue, &lists[a], error);
    *seconds = gp_seconds() - start;
    if (ok && gp_slot_is_on_device(slot))
        ok = backend->wait(slot->queue, error) &&
             backend->elapsed(slot->queue, GP_BEGUN, GP_DOWNLOADED, seconds, error);
    *seconds /= times;
    return ok;
}
