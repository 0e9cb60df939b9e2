#include "engine/cpu/cpu.h"

#include "engine/base/system.h"
#include "engine/cpu/strips.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    gp_backend base;
    gp_isa isa;
} cpu_backend;

typedef struct {
    gp_memory memory;
    gp_call *calls;         /* by action */
    const gp_pass *calling; /* the pass that they are for */
} cpu_slot;

typedef struct {
    gp_machine base;
    gp_isa isa;
    char *resident;
    cpu_slot slots[];
} cpu_machine;

typedef struct {
    gp_cpu base;
    gp_pool *pool;
    size_t scratch_bytes;
    gp_cpu_task *task;
    void *context;
    int64_t count;
    gp_counter next;
} executor;

/* Operations cannot fail, so a thread that gets no scratch leaves its turns to the others. The
 * calling thread is known to have its own. */
static bool take_turns(void *context, int64_t index, gp_error *error) {
    (void)index;
    (void)error;
    executor *cpu = context;
    void *scratch = gp_thread_scratch(cpu->scratch_bytes);
    for (int64_t turn; scratch && (turn = cpu->next++) < cpu->count;)
        cpu->task(cpu->context, turn, scratch);
    return true;
}

static void for_each(gp_cpu *base, int64_t count, gp_cpu_task *task, void *context) {
    executor *cpu = (executor *)base;
    cpu->task = task;
    cpu->context = context;
    cpu->count = count;
    cpu->next = 0;
    gp_error unused;
    gp_pool_for(cpu->pool, GP_MIN(count, gp_pool_threads(cpu->pool)), take_turns, cpu, &unused);
}

static int threads(const gp_cpu *cpu) {
    return 1 + gp_pool_idle(((const executor *)cpu)->pool);
}

/* Runs the chain that starts at `first`. */
static bool run_chain(cpu_machine *machine, gp_slot *slot, int first, gp_error *error) {
    const gp_pass *pass = slot->work.pass;
    const gp_call *calls = machine->slots[slot->index].calls;
    const gp_op *op = pass->actions[first].step->spec.op;
    gp_pool *pool = slot->order->pool;
    if (*calls[first].items.count == 0)
        return true;
    if (op->rows[machine->isa])
        return gp_strips_run(pass, calls, first, machine->isa, pool, error);
    executor cpu = {{for_each, threads, gp_cancelled}, pool};
    if (op->thread_scratch_bytes)
        cpu.scratch_bytes = op->thread_scratch_bytes(&calls[first], calls[first].out.height);
    if (!gp_thread_scratch(cpu.scratch_bytes))
        return gp_fail_memory(error);
    op->whole[machine->isa](&calls[first], &cpu.base);
    return true;
}

/* Before an action: the stores that it reads are written, and the one that it writes is free. */
static bool await_stores(const gp_slot *slot, const gp_action *action, gp_error *error) {
    gp_order *order = slot->order;
    for (int i = 0; i <= action->step->spec.inputs; i++) {
        bool writes = i == action->step->spec.inputs;
        int store = writes ? action->store : slot->work.pass->actions[action->in[i]].store;
        if (store < 0)
            continue;
        gp_store_clock *clock = &order->stores[store];
        if (!gp_order_await(order, &clock->writes, slot->tickets[store].writes, error) ||
            (writes && !gp_order_await(order, &clock->reads, slot->tickets[store].reads, error)))
            return false;
    }
    return true;
}

static void release_stores(const gp_slot *slot, int end) {
    const gp_pass *pass = slot->work.pass;
    gp_order *order = slot->order;
    for (int a = 0; a < pass->action_count && !gp_action_runs(&pass->actions[a]); a++)
        if (pass->actions[a].store >= 0 && pass->actions[a].last_use == end)
            gp_order_advance(order, &order->stores[pass->actions[a].store].reads);
    if (pass->actions[end].store >= 0)
        gp_order_advance(order, &order->stores[pass->actions[end].store].writes);
}

static bool run_pass(cpu_machine *machine, gp_slot *slot, bool ordered, gp_error *error) {
    const gp_pass *pass = slot->work.pass;
    for (int a = 0; a < pass->action_count; a = pass->actions[a].chain_end + 1) {
        int end = pass->actions[a].chain_end;
        if (!gp_action_runs(&pass->actions[a]))
            continue;
        for (int member = a; ordered && member <= end; member++)
            if (!await_stores(slot, &pass->actions[member], error))
                return false;
        double start = gp_seconds();
        if (!run_chain(machine, slot, a, error))
            return false;
        gp_trace_span(slot->trace, GP_STAGE_COMPUTE, start, gp_seconds());
        if (ordered)
            release_stores(slot, end);
    }
    return true;
}

/* Fills all of the arena but what has been read, whose blocks come first. */
static void lay_guards(const gp_pass *pass, char *arena) {
    size_t read_end = 0;
    for (int a = 0; a < pass->action_count && !gp_action_runs(&pass->actions[a]); a++) {
        if (pass->actions[a].block < 0)
            continue;
        const gp_block *block = &pass->blocks[pass->actions[a].block];
        memset(arena + read_end, GP_GUARD_BYTE, block->offset - read_end);
        read_end = block->offset + block->bytes;
    }
    memset(arena + read_end, GP_GUARD_BYTE, pass->arena_bytes - read_end);
}

static bool cpu_run(gp_machine *base, gp_slot *slot, gp_error *error) {
    cpu_machine *machine = (cpu_machine *)base;
    cpu_slot *own = &machine->slots[slot->index];
    const gp_pass *pass = slot->work.pass;
    for (int a = 0; own->calling != pass && a < pass->action_count; a++)
        if (gp_action_runs(&pass->actions[a]))
            own->calls[a] = gp_plan_call(base->plan, pass, a, &own->memory);
    own->calling = pass;
    if (!base->plan->options.guard)
        return run_pass(machine, slot, true, error);
    lay_guards(pass, slot->host);
    return run_pass(machine, slot, true, error) &&
           gp_guards_intact(pass, (unsigned char *)slot->host, error);
}

static bool cpu_next_page(gp_machine *machine, gp_slot *slot, int action, gp_error *error) {
    return run_chain((cpu_machine *)machine, slot, action, error);
}

static bool cpu_repeat(gp_machine *machine, gp_slot *slot, int times, double *seconds,
                       gp_error *error) {
    double start = gp_seconds();
    for (int i = 0; i < times; i++)
        if (!run_pass((cpu_machine *)machine, slot, false, error))
            return false;
    *seconds = (gp_seconds() - start) / times;
    return true;
}

static bool cpu_equip(gp_machine *base, gp_slot *slot, gp_error *error) {
    cpu_machine *machine = (cpu_machine *)base;
    const gp_plan *plan = base->plan;
    cpu_slot *own = &machine->slots[slot->index];
    own->memory.arena = gp_pages_alloc(plan->arena_bytes + plan->descriptor_bytes);
    own->calls = calloc((size_t)plan->program->step_count, sizeof *own->calls);
    if (!own->memory.arena || !own->calls)
        return gp_fail_memory(error);
    own->memory.resident = machine->resident;
    slot->host = own->memory.arena;
    slot->descriptor = own->memory.descriptor = own->memory.arena + plan->arena_bytes;
    return true;
}

static void cpu_unload(gp_machine *base) {
    cpu_machine *machine = (cpu_machine *)base;
    const gp_plan *plan = base->plan;
    for (int i = 0; i < plan->slots; i++) {
        gp_pages_free(machine->slots[i].memory.arena, plan->arena_bytes + plan->descriptor_bytes);
        free(machine->slots[i].calls);
    }
    gp_pages_free(machine->resident, plan->resident_bytes);
    free(machine);
}

static gp_machine *cpu_load(gp_backend *backend, const gp_plan *plan, gp_error *error) {
    cpu_machine *machine = calloc(1, sizeof *machine + (size_t)plan->slots * sizeof(cpu_slot));
    if (!machine || !(machine->resident = gp_pages_alloc(plan->resident_bytes))) {
        free(machine);
        gp_fail_memory(error);
        return NULL;
    }
    machine->base = (gp_machine){backend, plan};
    machine->isa = ((cpu_backend *)backend)->isa;
    gp_plan_write_constants(plan, machine->resident);
    if (plan->options.guard)
        memset(machine->resident + plan->program->constant_bytes, GP_GUARD_BYTE,
               plan->resident_bytes - plan->program->constant_bytes);
    return &machine->base;
}

static void cpu_close(gp_backend *backend) {
    free(backend);
}

gp_backend *gp_cpu_open(gp_isa isa, gp_error *error) {
    cpu_backend *backend = malloc(sizeof *backend);
    if (!backend) {
        gp_fail_memory(error);
        return NULL;
    }
    *backend = (cpu_backend){.base = {.kind = GP_BACKEND_CPU,
                                      .load = cpu_load,
                                      .equip = cpu_equip,
                                      .run = cpu_run,
                                      .next_page = cpu_next_page,
                                      .repeat = cpu_repeat,
                                      .unload = cpu_unload,
                                      .close = cpu_close},
                             .isa = isa};
    snprintf(backend->base.name, sizeof backend->base.name, "CPU (%s)", gp_isa_names[isa]);
    return &backend->base;
}
