#include "engine/run/policy.h"

#include "engine/base/system.h"

#include <sys/stat.h>

/* The most that a source and an output hold open, and what is left to the caller and the driver. */
enum { SOURCE_DESCRIPTORS = 4, OUTPUT_DESCRIPTORS = 5, SPARE_DESCRIPTORS = 64 };

/* Input bytes times the costs of the nodes, for each thread, that the CPU gets through while CUDA
 * starts and ends. docs/performance.md has the measurement. */
#define GPU_WORTHY_BYTES 4.0e8

/* A store's size shows only once it is opened, so the first stands for all of its source's. */
static double bytes_of(const gp_batch_source *source, const char *path, double *store_bytes) {
    const gp_image *bound = source->bound ? &source->bound->source.image : NULL;
    if (bound)
        return (double)gp_shape_planes(bound->shape) * (double)gp_image_plane_bytes(bound);
    struct stat status;
    if (stat(path, &status) != 0)
        return 0;
    if (!S_ISDIR(status.st_mode))
        return (double)status.st_size;
    if (*store_bytes > 0)
        return *store_bytes;
    gp_file_source *store =
        gp_file_source_open(&path, 1, &source->request.options, NULL, &(gp_error){0});
    if (store)
        *store_bytes = (double)gp_shape_planes(store->source.image.shape) *
                       (double)gp_image_plane_bytes(&store->source.image) *
                       (source->series_wildcard < 0 ? 1 : store->series_count);
    gp_file_source_close(store);
    return *store_bytes;
}

bool gp_policy_wants_gpu(const gp_batch *batch, const gp_run_options *options) {
    if (options->backend != GP_CHOICE_AUTO)
        return options->backend == GP_CHOICE_CUDA;
    double cost = 0;
    for (int n = 0; n < batch->graph->node_count; n++) {
        const gp_node *node = &batch->graph->nodes[n];
        if (node->used && node->type->role == GP_NODE_COMPUTES && !node->type->table)
            cost += node->type->cost ? node->type->cost(node->params) : 1;
    }
    double bytes = 0;
    int threads = options->threads ? options->threads : gp_usable_threads();
    double enough = GPU_WORTHY_BYTES * threads * GP_MAX(options->shards, 1);
    for (const gp_batch_source *s = batch->sources; s < batch->sources + batch->source_count; s++) {
        double store_bytes = 0;
        for (int i = 0; i < s->match_count && bytes * cost < enough; i++)
            bytes += bytes_of(s, s->matches[i].path, &store_bytes);
    }
    return bytes * cost >= enough;
}

int gp_policy_runners(const gp_batch *batch, int threads) {
    int outputs = batch->target_count + 1; /* the resume record */
    int each = SOURCE_DESCRIPTORS * batch->source_count + OUTPUT_DESCRIPTORS * outputs;
    int most = (gp_usable_descriptors() - SPARE_DESCRIPTORS) / each;
    return GP_MAX(GP_MIN(threads, most), 1);
}
