#include "kernels/measure/objects/each_object.h"
#include "kernels/measure/objects/runs.h"

enum { BYTES_BETWEEN_ASKING = 32 << 20 };

typedef struct {
    const gp_each_object_kernel_args *a;
    gp_share share;
    gp_ranks ranks;
} item_job;

static void clear_part(void *context, int64_t part, void *scratch) {
    (void)scratch;
    const item_job *job = context;
    const gp_view *out = &job->a->out;
    int64_t bytes = out->plane_bytes * job->a->index.depth;
    int64_t first = bytes * part / job->share.parts, end = bytes * (part + 1) / job->share.parts;
    for (; first < end && !gp_cpu_cancelled(job->share.cpu); first += BYTES_BETWEEN_ASKING)
        memset((char *)gp_view_row(out, job->share.item, 0) + first, 0,
               (size_t)GP_MIN(end - first, BYTES_BETWEEN_ASKING));
}

GP_INLINE void renumber_run(void *context, gp_label_run run) {
    const item_job *job = context;
    uint32_t label = gp_object_maxima(gp_item_totals(job->a, job->share.item),
                                      gp_label_place(job->ranks, run.label))[GP_NEW_LABEL];
    uint32_t *row = gp_item_row(&job->a->out, job->share.item, 0, run.z, run.y);
    for (int x = run.start; x < run.end; x++)
        row[x] = label;
}

static void renumber_part(void *context, int64_t part, void *scratch) {
    (void)scratch;
    item_job job = *(const item_job *)context;
    job.share.part = part;
    gp_each_run(job.share, renumber_run, &job);
}

/* Returns `before` plus the number of objects that this range counts, or that the filter keeps. */
static uint64_t take_range(item_job *job, uint64_t before, gp_cpu *cpu) {
    static const gp_measure_args geometry_only = {0};
    const gp_each_object_kernel_args *a = job->a;
    int item = job->share.item;
    uint32_t places = a->index.ranges[item].places;
    if (a->args.kind == GP_EACH_OBJECT_COUNT || !places)
        return before + places;
    gp_totals totals = gp_item_totals(a, item);
    GP_ISA(gp_totals_gather)(&a->index, item, totals, &geometry_only, NULL, cpu);
    if (a->args.kind == GP_EACH_OBJECT_CENTRES) {
        for (uint32_t place = 0; place < places; place++) {
            uint32_t *centre = gp_object_centre(a, item, place);
            if (centre) /* labels rise with their places, so the last is the highest */
                *centre = a->args.keeps_numbers ? gp_object_label(a, item, place) : *centre + 1;
        }
        return 0;
    }
    for (uint32_t place = 0; place < places; place++) {
        uint32_t *maxima = gp_object_maxima(totals, place);
        maxima[GP_NEW_LABEL] =
            gp_object_passes(a, totals, place) ? gp_kept_label(a, maxima, (uint32_t)++before) : 0;
    }
    job->ranks = gp_ranks_of(&a->index, item);
    gp_cpu_for(cpu, job->share.parts, renumber_part, job);
    return before;
}

void GP_ISA(gp_each_object_whole)(const gp_call *call, gp_cpu *cpu) {
    gp_each_object_kernel_args a = gp_each_object_kernel_args_of(call);
    for (int item = 0; item < *call->items.count; item++) {
        item_job job = {.a = &a,
                        .share = {&a.index, item, 0, GP_ISA(gp_index_parts)(&a.index, cpu), cpu}};
        const gp_label_range *range = &a.index.ranges[item];
        if (a.args.kind != GP_EACH_OBJECT_COUNT)
            gp_cpu_for(cpu, job.share.parts, clear_part, &job);
        uint64_t objects = 0;
        uint32_t from = 0;
        do {
            GP_ISA(gp_index_build)(&a.index, item, from, cpu);
            objects = take_range(&job, objects, cpu);
            from = range->last + 1;
        } while (!gp_label_range_is_last(range));
        if (a.args.kind == GP_EACH_OBJECT_COUNT)
            *(uint64_t *)gp_view_row(&a.out, item, 0) = objects;
    }
}
