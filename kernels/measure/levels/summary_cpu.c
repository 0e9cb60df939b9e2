#include "kernels/common/vector.h"
#include "kernels/measure/levels/summary.h"
#include "kernels/measure/moments_cpu.h"

enum { SAMPLES_BETWEEN_ASKING = 1 << 22 };

typedef struct {
    gp_summary_kernel_args a;
    const gp_cpu *cpu;
    int64_t samples, parts;
    gp_sweep sweep;
} summary_job;

GP_INLINE void gather_in_mask(const gp_summary_kernel_args *a, gp_dtype dtype, int item,
                              int64_t first, int64_t end, gp_plane_totals *own) {
    const void *samples = gp_view_row(&a->in, item, 0);
    const uint8_t *mask = gp_view_row(&a->mask, item, 0);
    for (; first < end; first += GP_PARTIAL_SAMPLES) {
        gp_partial partial = {0};
        int64_t stop = GP_MIN(first + GP_PARTIAL_SAMPLES, end);
        for (int64_t i = first; i < stop; i++)
            gp_partial_add_masked(&partial, gp_word_at(samples, dtype, i), mask[i]);
        gp_gather_partial(&partial, dtype, GP_SWEEP_BOTH, (gp_gathering){own->sums, own->maxima});
        own->sums[GP_COUNTED] += partial.count;
    }
}

void GP_ISA(gp_summary_add)(const gp_summary_kernel_args *a, int item, gp_summary_rows rows,
                            gp_sweep sweep, gp_plane_totals *all) {
    const gp_view *in = &a->in;
    gp_plane_totals own = {0};
    gp_gathering to = {own.sums, own.maxima, gp_summary_limit(a->args),
                       sweep == GP_SWEEP_SUMS ? gp_moment_scale(all->maxima) : 1};
    for (int64_t first = rows.first; rows.rows--; first += in->pitch)
        if (!a->mask.data)
            gp_gather((const char *)gp_view_row(in, item, 0) + first * gp_dtype_bytes(in->dtype),
                      in->dtype, sweep, rows.count, to);
        else if (in->dtype == GP_U8)
            gather_in_mask(a, GP_U8, item, first, first + rows.count, &own);
        else
            gather_in_mask(a, GP_U16, item, first, first + rows.count, &own);
    gp_totals_merge(all->sums, own.sums, GP_WIDE_SUMS, all->maxima, own.maxima, GP_MOMENT_MAXIMA);
}

static void gather_part(void *context, int64_t index, void *scratch) {
    (void)scratch;
    const summary_job *job = context;
    int item = (int)(index / job->parts);
    int64_t part = index % job->parts;
    int64_t first = job->samples * part / job->parts, end = job->samples * (part + 1) / job->parts;
    for (; first < end && !gp_cpu_cancelled(job->cpu); first += SAMPLES_BETWEEN_ASKING) {
        gp_summary_rows rows = {first, GP_MIN(end - first, SAMPLES_BETWEEN_ASKING), 1};
        GP_ISA(gp_summary_add)(&job->a, item, rows, job->sweep, &job->a.totals[item]);
    }
}

void GP_ISA(gp_summary_whole)(const gp_call *call, gp_cpu *cpu) {
    int count = *call->items.count;
    summary_job job = {.a = gp_summary_kernel_args_of(call),
                       .cpu = cpu,
                       .samples = (int64_t)call->in[0].width * call->in[0].height};
    job.parts = gp_parts_for(cpu, count, job.samples);
    job.sweep = job.a.args.sums ? gp_first_sweep(job.a.in.dtype) : GP_SWEEP_EXTREMES;
    memset(job.a.totals, 0, (size_t)count * sizeof(gp_plane_totals));
    gp_cpu_for(cpu, count * job.parts, gather_part, &job);
    if (job.a.args.sums && job.a.in.dtype == GP_F32) {
        job.sweep = GP_SWEEP_SUMS;
        gp_cpu_for(cpu, count * job.parts, gather_part, &job);
    }
    for (int item = 0; item < count; item++)
        gp_summary_finish(&job.a, item);
}

void GP_ISA(gp_summary_pool_whole)(const gp_call *call, gp_cpu *cpu) {
    (void)cpu;
    gp_summary_kernel_args a = gp_summary_kernel_args_of(call);
    for (int item = 0; item < *call->items.count; item++)
        gp_summary_pool_item(&a, item);
}

void GP_ISA(gp_tabulate_whole)(const gp_call *call, gp_cpu *cpu) {
    (void)cpu;
    gp_tabulate_kernel_args a = gp_tabulate_kernel_args_of(call);
    *a.portion = (gp_portion){.rows = (uint64_t)*call->items.count};
    for (int item = 0; item < *call->items.count; item++)
        gp_tabulate_item(&a, item);
}
