#include "engine/run/policy.h"

#include "engine/base/system.h"

#include <sys/stat.h>

/* The most that a source and an output hold open, and what is left to the caller and the driver. */
enum { SOURCE_DESCRIPTORS = 4, OUTPUT_DESCRIPTORS = 5, SPARE_DESCRIPTORS = 64 };

/* Input bytes times computing nodes, for each thread, that the CPU gets through while CUDA starts
 * and ends. docs/performance.md has the measurement. */
#define GPU_WORTHY_BYTES 4.0e8

bool gp_policy_wants_gpu(const gp_batch *batch, const gp_run_options *options) {
    if (options->backend != GP_CHOICE_AUTO)
        return options->backend == GP_CHOICE_CUDA;
    int nodes = 0;
    for (int n = 0; n < batch->graph->node_count; n++) {
        const gp_node *node = &batch->graph->nodes[n];
        nodes += node->used && node->type->role == GP_NODE_COMPUTES && !node->type->table;
    }
    double bytes = 0;
    int threads = options->threads ? options->threads : gp_usable_threads();
    double enough = GPU_WORTHY_BYTES * threads * GP_MAX(options->shards, 1);
    for (int s = 0; s < batch->source_count; s++)
        for (int i = 0; i < batch->sources[s].match_count && bytes * nodes < enough; i++) {
            struct stat status;
            if (stat(batch->sources[s].matches[i].path, &status) == 0)
                bytes += (double)status.st_size;
        }
    return bytes * nodes >= enough;
}

int gp_policy_runners(const gp_batch *batch, int threads) {
    int outputs = batch->target_count + 1; /* the resume record */
    int each = SOURCE_DESCRIPTORS * batch->source_count + OUTPUT_DESCRIPTORS * outputs;
    int most = (gp_usable_descriptors() - SPARE_DESCRIPTORS) / each;
    return GP_MAX(GP_MIN(threads, most), 1);
}
