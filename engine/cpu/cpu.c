#include "engine/cpu/cpu.h"

#include "engine/base/system.h"
#include "engine/cpu/strips.h"

#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    gp_backend base;
    gp_isa isa;
} cpu_backend;

/* Its work is done by the time each call returns. */
struct gp_queue {
    gp_isa isa;
    gp_pool *pool;
};

/* What an operation that divides its own work is given. */
typedef struct {
    gp_cpu base;
    gp_pool *pool;
    bool has_helpers;
    size_t scratch_bytes;
    jmp_buf on_cancel;
} executor;

typedef struct {
    gp_cpu_task *task;
    void *context;
    size_t scratch_bytes;
    int64_t count;
    _Atomic int64_t next;
} shared_loop;

/* Operations cannot fail, so a thread that gets no scratch leaves the tasks to the others. The
 * operation's own thread is known to have its scratch. */
static bool run_tasks(void *context, int64_t index, gp_error *error) {
    (void)index;
    (void)error;
    shared_loop *loop = context;
    void *scratch = gp_thread_scratch(loop->scratch_bytes);
    for (int64_t task; scratch && !gp_cancelled() && (task = loop->next++) < loop->count;)
        loop->task(loop->context, task, scratch);
    return true;
}

/* Leaving the operation by a jump loses nothing, since operations allocate nothing. */
static void for_each(gp_cpu *base, int64_t count, gp_cpu_task *task, void *context) {
    executor *cpu = (executor *)base;
    shared_loop loop = {task, context, cpu->scratch_bytes, count};
    gp_error unused;
    gp_pool_for(cpu->pool, GP_MIN(count, gp_pool_threads(cpu->pool)), run_tasks, &loop, &unused);
    run_tasks(&loop, 0, &unused); /* in case only threads without scratch took part */
    if (gp_cancelled())
        longjmp(cpu->on_cancel, 1);
}

static int expected_threads(const gp_cpu *base) {
    const executor *cpu = (const executor *)base;
    return cpu->has_helpers ? gp_pool_threads(cpu->pool) : 1 + gp_pool_idle(cpu->pool);
}

static bool run_whole(const gp_queue *queue, const gp_command *command, gp_error *error) {
    const gp_op *op = command->op;
    executor cpu = {
        .base = {for_each, expected_threads, gp_cancelled}, queue->pool, command->has_helpers};
    if (op->thread_scratch_bytes)
        cpu.scratch_bytes = op->thread_scratch_bytes(&command->call, command->call.out.height);
    if (!gp_thread_scratch(cpu.scratch_bytes))
        return gp_fail_memory(error);
    if (setjmp(cpu.on_cancel) == 0)
        op->whole[queue->isa](&command->call, &cpu.base);
    return gp_keep_going(error);
}

static bool cpu_run(gp_queue *queue, const gp_command_list *chain, gp_error *error) {
    const gp_command *first = &chain->commands[0];
    if (!chain->count || *first->call.items.count == 0)
        return true;
    return first->op->rows[queue->isa] ? gp_strips_run(chain, queue->isa, queue->pool, error)
                                       : run_whole(queue, first, error);
}

static bool cpu_copy(gp_queue *queue, const gp_copy *copy, gp_error *error) {
    (void)queue;
    (void)error;
    for (size_t row = 0; row < copy->rows; row++) {
        char *host = (char *)copy->host + row * copy->host_pitch;
        char *own = (char *)copy->device + row * copy->device_pitch;
        memcpy(copy->to_host ? host : own, copy->to_host ? own : host, copy->row_bytes);
    }
    return true;
}

static bool cpu_fill(gp_queue *queue, void *memory, uint8_t byte, size_t bytes, gp_error *error) {
    (void)queue;
    (void)error;
    memset(memory, byte, bytes);
    return true;
}

static bool cpu_allocate(gp_backend *backend, size_t bytes, char **memory, gp_error *error) {
    (void)backend;
    *memory = gp_pages_alloc(bytes);
    return *memory || gp_fail_memory(error);
}

static void cpu_release(gp_backend *backend, void *memory, size_t bytes) {
    (void)backend;
    gp_pages_free(memory, bytes);
}

static gp_queue *cpu_open_queue(gp_backend *backend, gp_pool *pool, gp_error *error) {
    gp_queue *queue = malloc(sizeof *queue);
    if (queue)
        *queue = (gp_queue){((cpu_backend *)backend)->isa, pool};
    else
        gp_fail_memory(error);
    return queue;
}

static void cpu_close_queue(gp_queue *queue) {
    free(queue);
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
    *backend = (cpu_backend){.base = {.traits = &gp_cpu_traits,
                                      .allocate = cpu_allocate,
                                      .release = cpu_release,
                                      .open_queue = cpu_open_queue,
                                      .close_queue = cpu_close_queue,
                                      .close = cpu_close,
                                      .copy = cpu_copy,
                                      .fill = cpu_fill,
                                      .run = cpu_run},
                             .isa = isa};
    snprintf(backend->base.name, sizeof backend->base.name, "CPU (%s)", gp_isa_names[isa]);
    return &backend->base;
}
