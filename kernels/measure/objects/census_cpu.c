#include "kernels/measure/objects/census.h"
#include "kernels/measure/objects/runs.h"

typedef struct {
    const gp_census_launch *a;
    gp_share share;
    gp_ranks ranks;
} item_job;

static void clear_part(void *context, int64_t part, void *scratch) {
    (void)scratch;
    const item_job *job = context;
    const gp_view *out = &job->a->out;
    int64_t bytes = out->plane_bytes * job->a->index.depth;
    int64_t first = bytes * part / job->share.parts, end = bytes * (part + 1) / job->share.parts;
    memset((char *)gp_view_row(out, job->share.item, 0) + first, 0, (size_t)(end - first));
}

GP_INLINE void renumber_run(void *context, gp_run run) {
    const item_job *job = context;
    uint32_t label = gp_record_keys(gp_census_records(job->a, job->share.item),
                                    gp_label_slot(job->ranks, run.label))[GP_KEY_NEW_LABEL];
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

/* Returns how many objects count, or stay, up to the end of the window; `before` did before it. */
static uint64_t take_window(item_job *job, uint64_t before, gp_cpu *cpu) {
    static const gp_measure_args geometry_only = {0};
    const gp_census_launch *a = job->a;
    int item = job->share.item;
    uint32_t slots = a->index.windows[item].slots;
    if (a->args.kind == GP_CENSUS_COUNT || !slots)
        return before + slots;
    gp_records records = gp_census_records(a, item);
    GP_ISA(gp_records_gather)(&a->index, item, records, &geometry_only, NULL, cpu);
    if (a->args.kind == GP_CENSUS_CENTRES) {
        for (uint32_t slot = 0; slot < slots; slot++) {
            uint32_t *centre = gp_census_centre(a, item, slot);
            if (centre)
                ++*centre;
        }
        return 0;
    }
    for (uint32_t slot = 0; slot < slots; slot++)
        gp_record_keys(records, slot)[GP_KEY_NEW_LABEL] =
            gp_census_keeps(a, records, slot) ? (uint32_t)++before : 0;
    job->ranks = gp_ranks_of(&a->index, item);
    gp_cpu_for(cpu, job->share.parts, renumber_part, job);
    return before;
}

void GP_ISA(gp_census_whole)(const gp_call *call, gp_cpu *cpu) {
    gp_census_launch a = gp_census_launch_of(call);
    for (int item = 0; item < *call->items.count; item++) {
        item_job job = {.a = &a,
                        .share = {&a.index, item, 0, GP_ISA(gp_index_parts)(&a.index, cpu)}};
        const gp_window *window = &a.index.windows[item];
        if (a.args.kind != GP_CENSUS_COUNT)
            gp_cpu_for(cpu, job.share.parts, clear_part, &job);
        uint64_t objects = 0;
        uint32_t from = 0;
        do {
            GP_ISA(gp_index_build)(&a.index, item, from, cpu);
            objects = take_window(&job, objects, cpu);
            from = window->last + 1;
        } while (!gp_window_is_last(window));
        if (a.args.kind == GP_CENSUS_COUNT)
            *(uint64_t *)gp_view_row(&a.out, item, 0) = objects;
    }
}
