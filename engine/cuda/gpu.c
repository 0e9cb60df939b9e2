/* Each slot has a stream, an arena, pinned staging and one recorded graph for each pass. */
#include "engine/cuda/gpu.h"

#include "engine/base/system.h"
#include "engine/cuda/transfer.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct {
    gp_backend base;
    gp_device device;
    bool replay;
} cuda_backend;

enum { BEGUN, UPLOADED, COMPUTED, DOWNLOADED, EVENTS };

typedef struct {
    gp_transfer transfer;
    char *host;
    bool pinned;
    CUevent events[EVENTS];
    CUgraphExec *graphs; /* by pass */
} cuda_slot;

typedef struct {
    gp_machine base;
    gp_device *device;
    bool replay;
    char *resident;
    CUevent last_computed; /* of the turn submitted last, where stores make the order matter */
    cuda_slot slots[];
} cuda_machine;

static bool allocate(gp_device *device, size_t bytes, char **memory, gp_error *error) {
    CUdeviceptr address = 0;
    if (!GP_CU(device, "allocate memory", cuMemAlloc(&address, GP_MAX(bytes, 1))))
        return false;
    *memory = (char *)address; // NOLINT(performance-no-int-to-ptr): only kernels follow it
    return true;
}

static bool enqueue_actions(cuda_machine *machine, cuda_slot *own, int first, int end,
                            bool rehearsal, gp_error *error) {
    const gp_pass *pass = own->transfer.slot->work.pass;
    gp_enqueuer gpu = gp_enqueuer_of(machine->device, own->transfer.stream, rehearsal, error);
    for (int a = first; a < end && gpu.ok; a++) {
        if (!gp_action_runs(&pass->actions[a]) || !pass->actions[a].items)
            continue;
        gp_call call = gp_plan_call(machine->base.plan, pass, a, &own->transfer.memory);
        pass->actions[a].step->spec.op->cuda(&call, &gpu.base);
    }
    return gpu.ok;
}

static bool record(cuda_machine *machine, cuda_slot *own, CUgraphExec *program, gp_error *error) {
    gp_device *device = machine->device;
    CUstream stream = own->transfer.stream;
    int count = own->transfer.slot->work.pass->action_count;
    if (!enqueue_actions(machine, own, 0, count, true, error) ||
        !GP_CU(device, "record a graph",
               cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL)))
        return false;
    bool ok = enqueue_actions(machine, own, 0, count, false, error);
    CUgraph graph = NULL;
    CUgraphExec made = NULL;
    CUresult ended = device->driver.cuStreamEndCapture(stream, &graph);
    ok = ok && gp_driver_check(&device->driver, ended, "record a graph", error) &&
         GP_CU(device, "build a graph", cuGraphInstantiateWithFlags(&made, graph, 0));
    if (graph)
        device->driver.cuGraphDestroy(graph);
    *program = ok ? made : NULL;
    return ok;
}

static CUgraphExec *program_of(cuda_machine *machine, cuda_slot *own) {
    return &own->graphs[own->transfer.slot->work.pass - machine->base.plan->passes];
}

static bool launch(cuda_machine *machine, cuda_slot *own, gp_error *error) {
    if (!machine->replay)
        return enqueue_actions(machine, own, 0, own->transfer.slot->work.pass->action_count, false,
                               error);
    machine->base.backend->graph_launches++;
    return GP_CU(machine->device, "replay a graph",
                 cuGraphLaunch(*program_of(machine, own), own->transfer.stream));
}

static bool mark(cuda_slot *own, int event, gp_error *error) {
    return GP_CU(own->transfer.device, "record an event",
                 cuEventRecord(own->events[event], own->transfer.stream));
}

static bool finish(cuda_slot *own, gp_error *error) {
    return mark(own, DOWNLOADED, error) && GP_CU(own->transfer.device, "run the graph",
                                                 cuEventSynchronize(own->events[DOWNLOADED]));
}

/* Turns that share stores compute one after another; their copies still overlap. */
static bool compute(cuda_machine *machine, cuda_slot *own, gp_slot *slot, gp_error *error) {
    gp_order *order = slot->order;
    if (!machine->base.plan->store_count)
        return launch(machine, own, error) && mark(own, COMPUTED, error);
    if (!gp_order_await(order, &order->submitted, slot->turn, error) ||
        (slot->turn &&
         !GP_CU(machine->device, "order two launches",
                cuStreamWaitEvent(own->transfer.stream, machine->last_computed, 0))) ||
        !launch(machine, own, error) || !mark(own, COMPUTED, error))
        return false;
    machine->last_computed = own->events[COMPUTED];
    gp_order_advance(order, &order->submitted);
    return true;
}

static bool elapsed(cuda_slot *own, int from, int to, double *seconds, gp_error *error) {
    float milliseconds = 0;
    bool ok = GP_CU(own->transfer.device, "time a launch",
                    cuEventElapsedTime(&milliseconds, own->events[from], own->events[to]));
    *seconds = 1e-3 * milliseconds;
    return ok;
}

static bool trace_turn(cuda_slot *own, gp_trace *trace, gp_error *error) {
    double end = gp_seconds(), seconds = 0;
    for (int event = DOWNLOADED; event > BEGUN; event--, end -= seconds) {
        if (!elapsed(own, event - 1, event, &seconds, error))
            return false;
        gp_trace_span(trace, (gp_stage)(GP_STAGE_UPLOAD + event - UPLOADED), end - seconds, end);
    }
    return true;
}

static bool fetch_records(cuda_slot *own, const gp_work *work, gp_error *error) {
    bool any = false;
    for (int a = 0; a < work->pass->action_count; a++) {
        if (!work->pass->actions[a].step->spec.table || !work->actions[a].planes)
            continue;
        any = true;
        if (!gp_download_records(&own->transfer, a, error))
            return false;
    }
    return !any || finish(own, error);
}

/* Pinning follows the first read, which has already brought in the pages, on several threads. */
static bool warm_up(cuda_machine *machine, cuda_slot *own, gp_trace *trace, gp_error *error) {
    CUgraphExec *program = program_of(machine, own);
    if (own->pinned && (*program || !machine->replay))
        return true;
    double start = gp_seconds();
    size_t bytes = GP_MAX(gp_plan_host_bytes(machine->base.plan, 1), 1);
    own->pinned = own->pinned ||
                  GP_CU(machine->device, "pin host memory", cuMemHostRegister(own->host, bytes, 0));
    bool ok = own->pinned && (!machine->replay || record(machine, own, program, error));
    gp_trace_span(trace, GP_STAGE_START, start, gp_seconds());
    return ok;
}

static bool lay_guards(cuda_slot *own, const gp_pass *pass, gp_error *error) {
    gp_enqueuer gpu = gp_enqueuer_of(own->transfer.device, own->transfer.stream, false, error);
    gp_gpu_fill(&gpu.base, own->transfer.memory.arena, GP_GUARD_BYTE * 0x01010101U,
                pass->arena_bytes / 4);
    return gpu.ok;
}

static bool check_guards(cuda_slot *own, const gp_pass *pass, gp_error *error) {
    const gp_transfer *t = &own->transfer;
    unsigned char *arena = malloc(pass->arena_bytes);
    bool ok = arena ? GP_CU(t->device, "copy from the GPU",
                            cuMemcpyDtoHAsync(arena, (CUdeviceptr)t->memory.arena,
                                              pass->arena_bytes, t->stream)) &&
                          finish(own, error) && gp_guards_intact(pass, arena, error)
                    : gp_fail_memory(error);
    free(arena);
    return ok;
}

static bool cuda_run(gp_machine *base, gp_slot *slot, gp_error *error) {
    cuda_machine *machine = (cuda_machine *)base;
    cuda_slot *own = &machine->slots[slot->index];
    const gp_transfer *transfer = &own->transfer;
    const gp_pass *pass = slot->work.pass;
    bool guard = base->plan->options.guard;
    return gp_device_enter(machine->device, error) && warm_up(machine, own, slot->trace, error) &&
           (!guard || lay_guards(own, pass, error)) && mark(own, BEGUN, error) &&
           gp_upload_descriptor(transfer, error) && gp_upload_planes(transfer, error) &&
           mark(own, UPLOADED, error) && compute(machine, own, slot, error) &&
           gp_download_outputs(transfer, error) && finish(own, error) &&
           trace_turn(own, slot->trace, error) && fetch_records(own, &slot->work, error) &&
           (!guard || check_guards(own, pass, error));
}

static bool cuda_next_page(gp_machine *base, gp_slot *slot, int action, gp_error *error) {
    cuda_machine *machine = (cuda_machine *)base;
    cuda_slot *own = &machine->slots[slot->index];
    return gp_upload_descriptor(&own->transfer, error) &&
           enqueue_actions(machine, own, action, action + 1, false, error) &&
           gp_download_page(&own->transfer, action, error) && finish(own, error) &&
           gp_download_records(&own->transfer, action, error) && finish(own, error);
}

static bool cuda_repeat(gp_machine *base, gp_slot *slot, int times, double *seconds,
                        gp_error *error) {
    cuda_machine *machine = (cuda_machine *)base;
    cuda_slot *own = &machine->slots[slot->index];
    bool ok = gp_device_enter(machine->device, error) && mark(own, BEGUN, error);
    for (int i = 0; ok && i < times; i++)
        ok = launch(machine, own, error);
    if (!ok || !finish(own, error) || !elapsed(own, BEGUN, DOWNLOADED, seconds, error))
        return false;
    *seconds /= times;
    return true;
}

static bool cuda_equip(gp_machine *base, gp_slot *slot, gp_error *error) {
    cuda_machine *machine = (cuda_machine *)base;
    const gp_plan *plan = base->plan;
    gp_device *device = machine->device;
    cuda_slot *own = &machine->slots[slot->index];
    gp_memory *memory = &own->transfer.memory;
    own->transfer = (gp_transfer){device, NULL, {.resident = machine->resident}, slot};
    own->host = gp_pages_alloc(gp_plan_host_bytes(plan, 1));
    own->graphs = calloc((size_t)plan->pass_count, sizeof(CUgraphExec));
    if (!own->host || !own->graphs)
        return gp_fail_memory(error);
    bool ok = gp_device_enter(device, error) &&
              allocate(device, plan->arena_bytes + plan->descriptor_bytes, &memory->arena, error) &&
              GP_CU(device, "make a stream",
                    cuStreamCreate(&own->transfer.stream, CU_STREAM_NON_BLOCKING));
    for (int i = 0; ok && i < EVENTS; i++)
        ok = GP_CU(device, "make an event",
                   cuEventCreate(&own->events[i], i == DOWNLOADED ? CU_EVENT_BLOCKING_SYNC : 0));
    if (!ok)
        return false;
    memory->descriptor = memory->arena + plan->arena_bytes;
    slot->host = own->host;
    slot->descriptor = own->host + plan->staging_bytes;
    return true;
}

static void release_slot(const gp_driver *driver, const gp_plan *plan, cuda_slot *own) {
    for (int p = 0; own->graphs && p < plan->pass_count; p++)
        if (own->graphs[p])
            driver->cuGraphExecDestroy(own->graphs[p]);
    for (int i = 0; i < EVENTS; i++)
        if (own->events[i])
            driver->cuEventDestroy(own->events[i]);
    if (own->transfer.stream)
        driver->cuStreamDestroy(own->transfer.stream);
    if (own->transfer.memory.arena)
        driver->cuMemFree((CUdeviceptr)own->transfer.memory.arena);
    if (own->pinned)
        driver->cuMemHostUnregister(own->host);
    gp_pages_free(own->host, gp_plan_host_bytes(plan, 1));
    free(own->graphs);
}

static void cuda_unload(gp_machine *base) {
    cuda_machine *machine = (cuda_machine *)base;
    const gp_driver *driver = &machine->device->driver;
    gp_error ignored;
    gp_device_enter(machine->device, &ignored);
    /* After a failure, copies and kernels may still be under way. */
    for (int i = 0; i < base->plan->slots; i++)
        if (machine->slots[i].transfer.stream)
            driver->cuStreamSynchronize(machine->slots[i].transfer.stream);
    for (int i = 0; i < base->plan->slots; i++)
        release_slot(driver, base->plan, &machine->slots[i]);
    if (machine->resident)
        driver->cuMemFree((CUdeviceptr)machine->resident);
    free(machine);
}

static bool upload_constants(cuda_machine *machine, gp_error *error) {
    size_t bytes = machine->base.plan->program->constant_bytes;
    if (!bytes)
        return true;
    char *constants = calloc(bytes, 1);
    if (!constants)
        return gp_fail_memory(error);
    gp_plan_write_constants(machine->base.plan, constants);
    bool ok = GP_CU(machine->device, "copy to the GPU",
                    cuMemcpyHtoDAsync((CUdeviceptr)machine->resident, constants, bytes, NULL)) &&
              GP_CU(machine->device, "copy to the GPU", cuStreamSynchronize(NULL));
    free(constants);
    return ok;
}

static gp_machine *cuda_load(gp_backend *base, const gp_plan *plan, gp_error *error) {
    cuda_backend *backend = (cuda_backend *)base;
    cuda_machine *machine = calloc(1, sizeof *machine + (size_t)plan->slots * sizeof(cuda_slot));
    if (!machine) {
        gp_fail_memory(error);
        return NULL;
    }
    machine->base = (gp_machine){base, plan};
    machine->device = &backend->device;
    machine->replay = backend->replay;
    if (gp_device_enter(machine->device, error) &&
        allocate(machine->device, plan->resident_bytes, &machine->resident, error) &&
        upload_constants(machine, error))
        return &machine->base;
    cuda_unload(&machine->base);
    return NULL;
}

static void cuda_close(gp_backend *backend) {
    gp_device_close(&((cuda_backend *)backend)->device);
    free(backend);
}

gp_backend *gp_cuda_open(int device, bool replay, gp_error *error) {
    cuda_backend *backend = malloc(sizeof *backend);
    if (!backend) {
        gp_fail_memory(error);
        return NULL;
    }
    *backend = (cuda_backend){.base = {.kind = GP_BACKEND_CUDA,
                                       .load = cuda_load,
                                       .equip = cuda_equip,
                                       .run = cuda_run,
                                       .next_page = cuda_next_page,
                                       .repeat = cuda_repeat,
                                       .unload = cuda_unload,
                                       .close = cuda_close},
                              .replay = replay};
    size_t total = 0;
    if (!gp_device_open(&backend->device, device, error) ||
        !GP_CU(&backend->device, "query the GPU",
               cuMemGetInfo(&backend->base.free_bytes, &total))) {
        cuda_close(&backend->base);
        return NULL;
    }
    snprintf(backend->base.name, sizeof backend->base.name, "%s", backend->device.name);
    return &backend->base;
}
