#include "engine/run/policy.h"

#include "engine/base/system.h"

#include <sys/stat.h>

/* Enough for a turn each in reading, copying and computing, and several in writing, the slowest. */
enum { GPU_SLOTS = 8, GPU_EXTRA_THREADS = 3 };

/* The most that a reader and an output hold open, and what is left to the caller and the driver. */
enum { READER_DESCRIPTORS = 4, OUTPUT_DESCRIPTORS = 3, SPARE_DESCRIPTORS = 64 };

/* Input bytes times computing nodes, for each thread, that the CPU gets through while CUDA starts
 * and ends. docs/performance.md has the measurement. */
#define GPU_WORTHY_BYTES 4.0e8

int gp_policy_threads(const gp_run_options *options) {
    return options->threads ? options->threads : gp_usable_threads();
}

bool gp_policy_wants_gpu(const gp_batch *batch, const gp_run_options *options) {
    if (options->backend != GP_CHOICE_AUTO)
        return options->backend == GP_CHOICE_CUDA;
    int nodes = 0;
    for (int n = 0; n < batch->graph->node_count; n++) {
        const gp_node *node = &batch->graph->nodes[n];
        nodes += node->used && node->type->role == GP_NODE_COMPUTES;
    }
    double bytes = 0;
    double enough = GPU_WORTHY_BYTES * gp_policy_threads(options) * GP_MAX(options->shards, 1);
    for (int s = 0; s < batch->source_count; s++)
        for (int i = 0; i < batch->sources[s].match_count && bytes * nodes < enough; i++) {
            struct stat status;
            if (stat(batch->sources[s].matches[i].path, &status) == 0)
                bytes += (double)status.st_size;
        }
    return bytes * nodes >= enough;
}

int gp_policy_pool_threads(const gp_run_options *options, gp_backend_kind backend) {
    return gp_policy_threads(options) + (backend == GP_BACKEND_CUDA ? GPU_EXTRA_THREADS : 0);
}

int gp_policy_runners(const gp_batch *batch, const gp_run_options *options) {
    int outputs = batch->target_count + 1; /* the resume record */
    int each = READER_DESCRIPTORS * batch->source_count + OUTPUT_DESCRIPTORS * outputs;
    int most = (gp_usable_descriptors() - SPARE_DESCRIPTORS) / each;
    return GP_MAX(GP_MIN(gp_policy_threads(options), most), 1);
}

gp_plan_options gp_policy_plan(const gp_batch *batch, const gp_run_options *options,
                               gp_backend_kind backend, size_t device_bytes, int runners) {
    /* The rest is for the page cache, the threads' scratch and the driver. */
    size_t host = options->memory ? options->memory : gp_free_memory() / 5 * 4;
    size_t device = device_bytes / 10 * 9;
    int slots = GP_CEIL_DIV(gp_policy_pool_threads(options, backend), runners);
    return (gp_plan_options){
        .backend = backend,
        .lower = {.dumps = batch->dumps,
                  .dump_count = batch->dump_count,
                  .shared = batch->dataset_count > runners ? batch->shared : NULL},
        .host_budget = host / (size_t)runners,
        .device_budget =
            (options->memory ? GP_MIN(options->memory, device) : device) / (size_t)runners,
        .batch = options->batch,
        .slots = backend == GP_BACKEND_CUDA ? GP_MIN(slots, GPU_SLOTS) : slots,
        .no_reuse = options->no_reuse,
        .guard = options->guard,
    };
}
