#include "kernels/measure/objects/ranked.h"
#include "kernels/measure/objects/runs.h"

enum { SAMPLES_BETWEEN_ASKING = 1 << 22, TASKS_FOR_EACH_PART = 8 };

typedef struct {
    gp_measure_kernel_args a; /* its totals are those of the item's range */
    gp_share share;
    gp_ranks ranks;
    int64_t tasks; /* among which the objects are shared out */
} ranked_job;

GP_INLINE void list_typed(const ranked_job *job, gp_label_run run, gp_dtype dtype) {
    const gp_measure_kernel_args *a = &job->a;
    const void *row = gp_item_row(&a->image, job->share.item, a->channel, run.z, run.y);
    gp_object_list list =
        gp_object_list_of(a, gp_totals_from(a->totals, gp_label_place(job->ranks, run.label)));
    uint32_t count = 0;
    for (int x = run.start; x < run.end; x++)
        count += !gp_word_is_nan(gp_word_at(row, dtype, x), dtype);
    uint32_t *to =
        list.ordinals + __atomic_fetch_add(&list.sums[GP_LISTED], count, __ATOMIC_RELAXED);
    for (int x = run.start; x < run.end; x++)
        if (!gp_word_is_nan(gp_word_at(row, dtype, x), dtype))
            *to++ = gp_word_ordinal(gp_word_at(row, dtype, x), dtype);
}

GP_INLINE void list_run(void *context, gp_label_run run) {
    const ranked_job *job = context;
    if (job->a.image.dtype == GP_U8)
        list_typed(job, run, GP_U8);
    else if (job->a.image.dtype == GP_U16)
        list_typed(job, run, GP_U16);
    else if (job->a.image.dtype == GP_U32)
        list_typed(job, run, GP_U32);
    else
        list_typed(job, run, GP_F32);
}

static void list_part(void *context, int64_t part, void *scratch) {
    (void)scratch;
    const ranked_job *job = context;
    gp_share share = job->share;
    share.part = part;
    gp_each_run(share, list_run, context);
}

/* False if the run is cancelled. */
static bool count_digits(const uint32_t *ordinals, int64_t length, gp_list_search search,
                         uint32_t *restrict counts, const gp_cpu *cpu) {
    int shift = gp_list_shift(search);
    for (int64_t first = 0; first < length; first += SAMPLES_BETWEEN_ASKING) {
        if (gp_cpu_cancelled(cpu))
            return false;
        for (int64_t i = first; i < GP_MIN(first + SAMPLES_BETWEEN_ASKING, length); i++)
            if (ordinals[i] - search.first <= search.widest)
                counts[(ordinals[i] - search.first) >> shift]++;
    }
    return true;
}

static uint64_t find_neighbours(gp_object_list list, double share, const gp_cpu *cpu) {
    uint32_t length = (uint32_t)list.sums[GP_LISTED];
    gp_neighbours neighbours = gp_neighbours_of(share, length);
    gp_list_search search = {list.least, list.greatest - list.least, (uint32_t)neighbours.lower,
                             length};
    while (search.widest) {
        uint32_t counts[GP_LIST_BINS] = {0};
        if (!count_digits(list.ordinals, length, search, counts, cpu))
            return 0;
        gp_ranked_bin found = gp_walk_to_rank(counts, GP_U32, (gp_ranked_bin){search.rank, 0});
        search = gp_list_narrow(search, found, counts[found.bin]);
    }
    uint32_t upper = search.first;
    if (gp_upper_is_higher(search, neighbours)) {
        /* The distances of the samples that are not higher wrap round, and become the largest. */
        uint32_t above = search.first + 1, nearest = UINT32_MAX;
        for (size_t i = 0; i < length; i++)
            nearest = GP_MIN(nearest, list.ordinals[i] - above);
        upper = above + nearest;
    }
    return (uint64_t)upper << 32 | search.first;
}

static void search_objects(void *context, int64_t task, void *scratch) {
    (void)scratch;
    const ranked_job *job = context;
    const gp_percentiles *percentiles = &job->a.extras.percentiles;
    int64_t places = job->a.index.ranges[job->share.item].places;
    for (int64_t place = places * task / job->tasks; place < places * (task + 1) / job->tasks;
         place++) {
        gp_object_list list = gp_object_list_of(&job->a, gp_totals_from(job->a.totals, place));
        for (int i = 0; i < percentiles->count && list.sums[GP_LISTED]; i++)
            list.sums[GP_FIRST_NEIGHBOURS + i] =
                find_neighbours(list, percentiles->shares[i], job->share.cpu);
    }
}

void GP_ISA(gp_find_percentiles)(const gp_measure_kernel_args *a, int item, gp_cpu *cpu) {
    uint32_t places = a->index.ranges[item].places;
    if (!places)
        return;
    uint64_t start = 0;
    for (uint32_t place = 0; place < places; place++) {
        uint64_t *sums = gp_object_sums(a->totals, place);
        sums[a->extras.list_start_at] = start;
        start += sums[GP_AREA];
    }
    ranked_job job = {.a = *a,
                      .share = {&a->index, item, 0, GP_ISA(gp_index_parts)(&a->index, cpu), cpu},
                      .ranks = gp_ranks_of(&a->index, item)};
    job.tasks = job.share.parts > 1 ? GP_MIN(TASKS_FOR_EACH_PART * job.share.parts, places) : 1;
    for (job.a.channel = 0; job.a.channel < a->measured.channels; job.a.channel++) {
        gp_cpu_for(cpu, job.share.parts, list_part, &job);
        gp_cpu_for(cpu, job.tasks, search_objects, &job);
    }
}
