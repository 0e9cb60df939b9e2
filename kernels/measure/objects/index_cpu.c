#include "kernels/measure/moments_cpu.h"
#include "kernels/measure/objects/runs.h"

typedef struct {
    const gp_call *call;
    const gp_cpu *cpu;
    int64_t parts;
} extents_job;

static void find_extents(void *context, int64_t task, void *scratch) {
    (void)scratch;
    const extents_job *job = context;
    const gp_view *in = &job->call->in[0];
    int item = (int)(task / job->parts);
    int64_t part = task % job->parts, bands = GP_CEIL_DIV(in->height, GP_BAND_ROWS);
    gp_extents *out = gp_view_row(&job->call->out, item, 0);
    for (int64_t band = bands * part / job->parts; band < bands * (part + 1) / job->parts; band++) {
        if (gp_cpu_cancelled(job->cpu))
            return;
        int y = (int)band * GP_BAND_ROWS;
        const uint32_t *labels = gp_view_row(in, item, y);
        int64_t count = (int64_t)GP_MIN(GP_BAND_ROWS, in->height - y) * in->width;
        uint32_t negated_lowest = 0, highest = 0;
        for (int64_t i = 0; i < count; i++) {
            negated_lowest = GP_MAX(negated_lowest, 0 - labels[i]);
            highest = GP_MAX(highest, labels[i]);
        }
        out[band] = (gp_extents){negated_lowest, highest};
    }
}

void GP_ISA(gp_extents_whole)(const gp_call *call, gp_cpu *cpu) {
    int count = *call->items.count;
    extents_job job = {call, cpu,
                       gp_parts_for(cpu, count, (int64_t)call->in[0].width * call->in[0].height)};
    gp_cpu_for(cpu, count * job.parts, find_extents, &job);
}

int64_t GP_ISA(gp_index_parts)(const gp_index *index, const gp_cpu *cpu) {
    return gp_parts_for(cpu, 1, (int64_t)index->depth * index->labels.height * index->labels.width);
}

typedef struct {
    gp_share share;
    gp_ranks ranks;
    gp_rank_word *words;
    int level;
} level_job;

GP_INLINE void mark_run(void *context, gp_label_run run) {
    const level_job *job = context;
    uint32_t *bits = &job->words[gp_label_word(job->ranks, run.label, job->level)].bits;
    uint32_t bit = gp_label_bit(job->ranks, run.label, job->level);
    if (!(__atomic_load_n(bits, __ATOMIC_RELAXED) & bit))
        __atomic_fetch_or(bits, bit, __ATOMIC_RELAXED);
}

static void mark_part(void *context, int64_t part, void *scratch) {
    (void)scratch;
    level_job job = *(const level_job *)context;
    job.share.part = part;
    gp_each_run(job.share, mark_run, &job);
}

static gp_extents item_extents(const gp_index *index, int item) {
    gp_extents all = {0};
    for (int z = 0; z < index->depth; z++)
        for (int band = 0; band < index->bands; band++) {
            gp_extents extents = gp_band_extents(index, item, z, band);
            all.negated_lowest = GP_MAX(all.negated_lowest, extents.negated_lowest);
            all.highest = GP_MAX(all.highest, extents.highest);
        }
    return all;
}

void GP_ISA(gp_index_build)(const gp_index *index, int item, uint32_t from, gp_cpu *cpu) {
    gp_label_range *range = &index->ranges[item];
    gp_label_range_open(index, range, item_extents(index, item), from);
    gp_share share = {index, item, 0, GP_ISA(gp_index_parts)(index, cpu), cpu};
    for (int level = 0; level < range->levels; level++) {
        level_job job = {share, gp_ranks_of(index, item), gp_index_level(index, item, level),
                         level};
        memset(job.words, 0, range->words[level] * sizeof *job.words);
        gp_cpu_for(cpu, share.parts, mark_part, &job);
        uint32_t total = 0;
        for (uint32_t i = 0; i < range->words[level]; i++) {
            job.words[i].before = total;
            total += (uint32_t)gp_count_bits(job.words[i].bits);
        }
        gp_label_range_end_level(index, item, level, total);
    }
}
