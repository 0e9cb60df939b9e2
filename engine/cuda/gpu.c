/* A queue is a CUDA stream, and a recording an instantiated CUDA Graph. */
#include "engine/cuda/gpu.h"

#include "engine/base/region.h"
#include "engine/cuda/dispatch.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct {
    gp_backend base;
    gp_device device;
    bool replay;
} cuda_backend;

struct gp_queue {
    cuda_backend *backend;
    gp_device *device;
    CUstream stream;
    CUevent events[GP_MILESTONES];
    void *pinned;
    gp_region region;
    CUgraphExec *graphs;
    int graph_count;
};

static bool dispatch_all(gp_queue *queue, const gp_command_list *list, gp_dispatch_mode mode,
                         gp_error *error) {
    gp_dispatcher dispatcher = gp_dispatcher_of(queue->device, queue->stream, mode, error);
    for (int i = 0; i < list->count && dispatcher.ok; i++)
        if (list->commands[i].call.items.capacity)
            list->commands[i].op->cuda(&list->commands[i].call, &dispatcher.gpu);
    return dispatcher.ok;
}

static bool capture(gp_queue *queue, const gp_command_list *list, CUgraph *graph, gp_error *error) {
    gp_device *device = queue->device;
    if (!GP_CU(device, "record a graph",
               cuStreamBeginCapture(queue->stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL)))
        return false;
    bool dispatched = dispatch_all(queue, list, GP_DISPATCH_ENQUEUE, error);
    CUresult ended = device->driver.cuStreamEndCapture(queue->stream, graph);
    return dispatched && gp_driver_check(&device->driver, ended, "record a graph", error);
}

static bool cuda_record(gp_queue *queue, gp_command_list *list, gp_error *error) {
    if (!queue->backend->replay)
        return true;
    CUgraphExec *graphs = gp_region_grow(&queue->region, queue->graphs, (size_t)queue->graph_count,
                                         sizeof(CUgraphExec));
    if (!graphs)
        return gp_fail_memory(error);
    queue->graphs = graphs;
    CUgraph graph = NULL;
    CUgraphExec made = NULL;
    bool ok = dispatch_all(queue, list, GP_DISPATCH_LOAD_ONLY, error) &&
              capture(queue, list, &graph, error) &&
              GP_CU(queue->device, "build a graph", cuGraphInstantiateWithFlags(&made, graph, 0));
    if (graph)
        queue->device->driver.cuGraphDestroy(graph);
    if (ok)
        list->recording = graphs[queue->graph_count++] = made;
    return ok;
}

static bool cuda_run(gp_queue *queue, const gp_command_list *list, gp_error *error) {
    if (!list->recording)
        return dispatch_all(queue, list, GP_DISPATCH_ENQUEUE, error);
    queue->backend->base.graph_launches++;
    return GP_CU(queue->device, "replay a graph", cuGraphLaunch(list->recording, queue->stream));
}

static bool copy_padded(gp_queue *queue, const gp_copy *copy, gp_error *error) {
    bool down = copy->to_host;
    CUDA_MEMCPY2D rows = {.srcMemoryType = down ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST,
                          .dstMemoryType = down ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE,
                          .srcHost = copy->host,
                          .dstHost = copy->host,
                          .srcDevice = (CUdeviceptr)copy->device,
                          .dstDevice = (CUdeviceptr)copy->device,
                          .srcPitch = down ? copy->device_pitch : copy->host_pitch,
                          .dstPitch = down ? copy->host_pitch : copy->device_pitch,
                          .WidthInBytes = copy->row_bytes,
                          .Height = copy->rows};
    return GP_CU(queue->device, "copy planes", cuMemcpy2DAsync(&rows, queue->stream));
}

static bool cuda_copy(gp_queue *queue, const gp_copy *copy, gp_error *error) {
    size_t bytes = copy->row_bytes * copy->rows;
    CUdeviceptr device = (CUdeviceptr)copy->device;
    if (!bytes)
        return true;
    if (copy->rows > 1 &&
        (copy->host_pitch != copy->row_bytes || copy->device_pitch != copy->row_bytes))
        return copy_padded(queue, copy, error);
    if (copy->to_host)
        return GP_CU(queue->device, "copy from the GPU",
                     cuMemcpyDtoHAsync(copy->host, device, bytes, queue->stream));
    return GP_CU(queue->device, "copy to the GPU",
                 cuMemcpyHtoDAsync(device, copy->host, bytes, queue->stream));
}

static bool cuda_fill(gp_queue *queue, void *memory, uint8_t byte, size_t bytes, gp_error *error) {
    return !bytes || GP_CU(queue->device, "fill memory",
                           cuMemsetD32Async((CUdeviceptr)memory, byte * 0x01010101U, bytes / 4,
                                            queue->stream));
}

static bool cuda_attach(gp_queue *queue, gp_error *error) {
    return gp_device_enter(queue->device, error);
}

static bool cuda_pin(gp_queue *queue, void *host, size_t bytes, gp_error *error) {
    const gp_driver *driver = &queue->device->driver;
    CUresult result = driver->cuMemHostRegister(host, GP_MAX(bytes, 1), 0);
    /* Here the shortage is not of the GPU's memory, so the usual advice would mislead. */
    if (result == CUDA_ERROR_OUT_OF_MEMORY)
        return gp_fail(error, GP_FAILED,
                       "CUDA could not pin host memory: the system allows no more");
    if (!gp_driver_check(driver, result, "pin host memory", error))
        return false;
    queue->pinned = host;
    return true;
}

static bool cuda_mark(gp_queue *queue, gp_milestone milestone, gp_error *error) {
    return GP_CU(queue->device, "record an event",
                 cuEventRecord(queue->events[milestone], queue->stream));
}

static bool cuda_follow(gp_queue *queue, const gp_queue *other, gp_error *error) {
    return GP_CU(queue->device, "order two launches",
                 cuStreamWaitEvent(queue->stream, other->events[GP_COMPUTED], 0));
}

static bool cuda_wait(gp_queue *queue, gp_error *error) {
    return cuda_mark(queue, GP_DOWNLOADED, error) &&
           GP_CU(queue->device, "run the graph", cuEventSynchronize(queue->events[GP_DOWNLOADED]));
}

static bool cuda_spin(gp_queue *queue, gp_error *error) {
    return GP_CU(queue->device, "run the graph", cuStreamSynchronize(queue->stream));
}

static bool cuda_elapsed(gp_queue *queue, gp_milestone from, gp_milestone to, double *seconds,
                         gp_error *error) {
    float milliseconds = 0;
    bool ok = GP_CU(queue->device, "time a launch",
                    cuEventElapsedTime(&milliseconds, queue->events[from], queue->events[to]));
    *seconds = 1e-3 * milliseconds;
    return ok;
}

static void cuda_close_queue(gp_queue *queue) {
    const gp_driver *driver = &queue->device->driver;
    gp_error ignored;
    gp_device_enter(queue->device, &ignored);
    /* After a failure, copies and kernels may still be under way. */
    if (queue->stream)
        driver->cuStreamSynchronize(queue->stream);
    for (int i = 0; i < queue->graph_count; i++)
        driver->cuGraphExecDestroy(queue->graphs[i]);
    for (int i = 0; i < GP_MILESTONES; i++)
        if (queue->events[i])
            driver->cuEventDestroy(queue->events[i]);
    if (queue->stream)
        driver->cuStreamDestroy(queue->stream);
    if (queue->pinned)
        driver->cuMemHostUnregister(queue->pinned);
    gp_region_free(&queue->region);
    free(queue);
}

static gp_queue *cuda_open_queue(gp_backend *base, gp_pool *pool, gp_error *error) {
    (void)pool;
    gp_queue *queue = calloc(1, sizeof *queue);
    if (!queue) {
        gp_fail_memory(error);
        return NULL;
    }
    queue->backend = (cuda_backend *)base;
    gp_device *device = queue->device = &queue->backend->device;
    bool ok =
        gp_device_enter(device, error) &&
        GP_CU(device, "make a stream", cuStreamCreate(&queue->stream, CU_STREAM_NON_BLOCKING));
    for (int i = 0; ok && i < GP_MILESTONES; i++)
        ok = GP_CU(
            device, "make an event",
            cuEventCreate(&queue->events[i], i == GP_DOWNLOADED ? CU_EVENT_BLOCKING_SYNC : 0));
    if (ok)
        return queue;
    cuda_close_queue(queue);
    return NULL;
}

static bool cuda_allocate(gp_backend *base, size_t bytes, char **memory, gp_error *error) {
    gp_device *device = &((cuda_backend *)base)->device;
    CUdeviceptr address = 0;
    if (!gp_device_enter(device, error) ||
        !GP_CU(device, "allocate memory", cuMemAlloc(&address, GP_MAX(bytes, 1))))
        return false;
    *memory = (char *)address; // NOLINT(performance-no-int-to-ptr): only kernels follow it
    return true;
}

static void cuda_release(gp_backend *base, void *memory, size_t bytes) {
    (void)bytes;
    gp_device *device = &((cuda_backend *)base)->device;
    gp_error ignored;
    if (!memory)
        return;
    gp_device_enter(device, &ignored);
    device->driver.cuMemFree((CUdeviceptr)memory);
}

static bool cuda_measure(gp_backend *base, gp_error *error) {
    gp_device *device = &((cuda_backend *)base)->device;
    size_t free_bytes = 0, total_bytes = 0;
    if (!gp_device_enter(device, error) ||
        !GP_CU(device, "query the GPU", cuMemGetInfo(&free_bytes, &total_bytes)))
        return false;
    base->free_bytes = free_bytes;
    return true;
}

static bool cuda_await_others(gp_backend *base, gp_error *error) {
    gp_device *device = &((cuda_backend *)base)->device;
    return gp_device_enter(device, error) &&
           GP_CU(device, "wait for the caller's work", cuStreamSynchronize(NULL));
}

static void *cuda_note_thread(gp_backend *base) {
    CUcontext context = NULL;
    ((cuda_backend *)base)->device.driver.cuCtxGetCurrent(&context);
    return context;
}

static void cuda_restore_thread(gp_backend *base, void *noted) {
    ((cuda_backend *)base)->device.driver.cuCtxSetCurrent(noted);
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
    *backend = (cuda_backend){.base = {.traits = &gp_cuda_traits,
                                       .allocate = cuda_allocate,
                                       .release = cuda_release,
                                       .open_queue = cuda_open_queue,
                                       .close_queue = cuda_close_queue,
                                       .close = cuda_close,
                                       .copy = cuda_copy,
                                       .fill = cuda_fill,
                                       .run = cuda_run,
                                       .measure = cuda_measure,
                                       .await_others = cuda_await_others,
                                       .note_thread = cuda_note_thread,
                                       .restore_thread = cuda_restore_thread,
                                       .attach = cuda_attach,
                                       .pin = cuda_pin,
                                       .record = cuda_record,
                                       .mark = cuda_mark,
                                       .follow = cuda_follow,
                                       .wait = cuda_wait,
                                       .spin = cuda_spin,
                                       .elapsed = cuda_elapsed},
                              .replay = replay};
    if (!gp_device_open(&backend->device, device, error) || !cuda_measure(&backend->base, error)) {
        cuda_close(&backend->base);
        return NULL;
    }
    snprintf(backend->base.name, sizeof backend->base.name, "%s", backend->device.name);
    return &backend->base;
}
