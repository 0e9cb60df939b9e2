#include "kernels/common/vector.h"
#include "kernels/measure/levels/histogram.h"
#include "kernels/measure/moments_cpu.h"

enum { FLOAT_CHUNK = 1024 };

typedef struct {
    gp_histogram_kernel_args a;
    const gp_cpu *cpu;
    int64_t samples, parts;
} histogram_job;

GP_INLINE void count_whole(const void *samples, gp_dtype dtype, int64_t count, size_t copies,
                           uint32_t *counts) {
    int64_t i = 0;
    for (; i + 16 <= count; i += 16) {
        GP_UNROLL(16)
        for (size_t k = 0; k < 16; k++)
            (counts + k % copies * GP_HISTOGRAM_STRIDE)[gp_word_at(samples, dtype, i + k)]++;
    }
    for (; i < count; i++)
        counts[gp_word_at(samples, dtype, i)]++;
}

GP_INLINE void count_floats(const float *samples, int64_t count, gp_bins bins, bool fine,
                            size_t copies, uint32_t *counts) {
    uint32_t indices[FLOAT_CHUNK];
    for (int64_t first = 0; first < count; first += FLOAT_CHUNK) {
        int64_t length = GP_MIN(count - first, FLOAT_CHUNK);
        for (int64_t i = 0; i < length; i++)
            indices[i] = gp_float_bin(bins, fine, samples[first + i]);
        count_whole(indices, GP_U32, length, copies, counts);
    }
}

/* Integers count at their own value, so only the part of each copy that they use is touched. */
GP_INLINE void count_span(const histogram_job *job, const void *samples, int64_t count,
                          gp_bins bins, size_t copies, uint32_t *counts, uint64_t *out) {
    uint32_t *used = counts + (job->a.in.dtype == GP_F32 ? 0 : (size_t)bins.low);
    for (size_t k = 0; k < copies; k++)
        memset(used + k * GP_HISTOGRAM_STRIDE, 0, ((size_t)bins.count + 1) * sizeof *used);
    if (job->a.in.dtype == GP_U8)
        count_whole(samples, GP_U8, count, copies, counts);
    else if (job->a.in.dtype == GP_U16)
        count_whole(samples, GP_U16, count, copies, counts);
    else if (job->a.args.fine)
        count_floats(samples, count, bins, true, copies, counts);
    else
        count_floats(samples, count, bins, false, copies, counts);
    for (size_t k = 1; k < copies; k++)
        for (size_t bin = 0; bin < (size_t)bins.count; bin++)
            used[bin] += used[k * GP_HISTOGRAM_STRIDE + bin];
    for (int bin = 0; job->parts == 1 && bin < bins.count; bin++)
        out[bin] += used[bin];
    for (int bin = 0; job->parts > 1 && bin < bins.count; bin++)
        if (used[bin])
            __atomic_fetch_add(&out[bin], used[bin], __ATOMIC_RELAXED);
}

typedef struct {
    const histogram_job *job;
    int item;
    uint32_t *counts;
} histogram_part;

static void add_span(void *context, const void *samples, int64_t count) {
    const histogram_part *part = context;
    const histogram_job *job = part->job;
    int item = part->item;
    uint32_t *counts = part->counts;
    gp_bins bins = gp_bins_of(job->a.args, &job->a.range, item);
    uint64_t *out = gp_view_row(&job->a.out, item, 0);
    if (!job->a.range.data && job->a.in.dtype == GP_U16) {
        uint32_t maxima[GP_MOMENT_MAXIMA] = {0};
        gp_extremes_u16(samples, count, maxima);
        uint32_t low = ~maxima[GP_LEAST];
        bins.low = low;
        bins.count = (int32_t)(maxima[GP_GREATEST] - low + 1);
        out += low;
    }
    if (count >= 2 * GP_HISTOGRAM_COPIES * (int64_t)bins.count)
        count_span(job, samples, count, bins, GP_HISTOGRAM_COPIES, counts, out);
    else
        count_span(job, samples, count, bins, 1, counts, out);
}

static void add_part(void *context, int64_t index, void *scratch) {
    const histogram_job *job = context;
    histogram_part part = {job, (int)(index / job->parts), scratch};
    gp_each_span(&job->a.in, part.item, index % job->parts, job->parts, job->cpu, add_span, &part);
}

void GP_ISA(gp_histogram_whole)(const gp_call *call, gp_cpu *cpu) {
    int count = *call->items.count;
    histogram_job job = {.a = gp_histogram_kernel_args_of(call),
                         .cpu = cpu,
                         .samples = (int64_t)call->in[0].width * call->in[0].height};
    job.parts = gp_parts_for(cpu, count, job.samples * job.a.in.span);
    for (int item = 0; item < count; item++)
        if (gp_histogram_starts(&job.a, item))
            memset(gp_view_row(&call->out, item, 0), 0,
                   (size_t)gp_bins_of(job.a.args, &job.a.range, item).count * sizeof(uint64_t));
    gp_cpu_for(cpu, count * job.parts, add_part, &job);
}
