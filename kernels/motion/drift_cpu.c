#include "kernels/fourier/cpu.h"
#include "kernels/motion/drift_sums.h"

/* The one frame that the work has a place for. */
typedef struct {
    gp_drift_work work;
    int item;
    gp_cpu *cpu;
} frame_job;

/* --- Resampling */

GP_INLINE int32_t whole_sample(const void *row, gp_dtype dtype, int x) {
    return dtype == GP_U8 ? ((const uint8_t *)row)[x] : ((const uint16_t *)row)[x];
}

/* Most rows are moved by no fraction. Integers then give the same exact sum in fewer steps. */
GP_INLINE void mix_near_rows(const void *const *rows, gp_dtype dtype, const float *weights,
                             float mean, int width, float *restrict columns) {
    if (dtype != GP_F32 && weights[0] == 0.25F && weights[1] == 0.5F && weights[2] == 0.25F &&
        weights[3] == 0) {
#pragma omp simd
        for (int x = 0; x < width; x++)
            columns[x] =
                0.25F * (float)(whole_sample(rows[0], dtype, x) + whole_sample(rows[2], dtype, x) +
                                2 * whole_sample(rows[1], dtype, x));
        return;
    }
#pragma omp simd
    for (int x = 0; x < width; x++)
        columns[x] = gp_drift_along_y(rows, dtype, weights, mean, x);
}

GP_INLINE void mix_rows(const void *const *rows, gp_dtype dtype, const gp_drift_taps *taps,
                        float mean, int width, float *restrict columns) {
    gp_drift_taps z = taps[0], y = taps[1];
    mix_near_rows(rows, dtype, y.weights, mean, width, columns);
    if (z.weights[1] == 0)
        return;
#pragma omp simd
    for (int x = 0; x < width; x++)
        columns[x] =
            gp_drift_along_z(z.weights, columns[x],
                             gp_drift_along_y(rows + GP_DRIFT_TAPS, dtype, y.weights, mean, x));
}

/* Under the taper, no tap lies further outside the frame than the margins that this fills. */
static void find_columns(const gp_drift_work *work, int z, int y, float *columns) {
    const gp_drift_search *search = work->searches;
    const gp_drift_taps *taps = search->taps[work->side];
    const void *rows[2 * GP_DRIFT_TAPS];
    gp_drift_find_rows(work, search, z, y, rows);
    float mean = search->frames[work->side].levels.mean;
    int width = work->in[0].width;
    /* The frame has seldom stayed in the nearest caches since its last use. */
    int64_t row_bytes = width * (int64_t)gp_dtype_bytes(work->in[0].dtype);
    for (int64_t at = 0; at < work->args.axes[1].step * row_bytes; at += 64)
        __builtin_prefetch((const char *)rows[GP_DRIFT_TAPS - 1] + row_bytes + at);
    if (work->in[0].dtype == GP_U8)
        mix_rows(rows, GP_U8, taps, mean, width, columns);
    else if (work->in[0].dtype == GP_U16)
        mix_rows(rows, GP_U16, taps, mean, width, columns);
    else
        mix_rows(rows, GP_F32, taps, mean, width, columns);
    for (int i = 0; i < GP_DRIFT_TAPS; i++) {
        columns[-1 - i] = columns[0];
        columns[width + i] = columns[width - 1];
    }
}

typedef struct {
    gp_drift_taps taps;
    gp_drift_levels levels;
    const float *tapers;
    int first, end; /* where those are not 0 */
} row_rule;

GP_INLINE void mix_columns(row_rule rule, const float *columns, int64_t step, float outer,
                           float *restrict out) {
    const float *from = columns + (rule.first * step + rule.taps.first);
#pragma omp simd
    for (int64_t i = 0; i < rule.end - rule.first; i++) {
        float sample = gp_drift_weigh(rule.taps.weights, from[i * step], from[i * step + 1],
                                      from[i * step + 2], from[i * step + 3]);
        out[rule.first + i] =
            gp_drift_centred(sample, rule.levels) * (outer * rule.tapers[rule.first + i]);
    }
}

static gp_fourier_job transform_of(const gp_drift_work *work, int side) {
    static const int32_t one = 1;
    return (gp_fourier_job){work->args.plan, work->table, {&one, NULL, 1}, work->spectra[side]};
}

/* The rows go straight into the transform's part of the scratch. */
static void transform_band(void *context, int64_t index, void *scratch) {
    const gp_drift_work *work = &((const frame_job *)context)->work;
    const gp_drift_axis *axes = work->args.axes;
    const gp_drift_taps *taps = work->searches->taps[work->side];
    int width = axes[2].period, step = axes[2].step;
    float *tapers = (float *)((char *)scratch + gp_fourier_thread_bytes(&work->args.plan));
    float *columns = tapers + GP_ROUND_UP(width + GP_DRIFT_TAPS, 16);
    row_rule rule = {taps[2], work->searches->frames[work->side].levels, tapers, 0, width};
    for (int x = 0; x < width; x++)
        tapers[x] = gp_drift_taper(&rule.taps, x * step);
    while (rule.first < width && tapers[rule.first] == 0)
        rule.first++;
    while (rule.end > rule.first && tapers[rule.end - 1] == 0)
        rule.end--;
    gp_fourier_band band = gp_fourier_band_at(&work->args.plan, index);
    for (int row = 0; row < band.rows; row++) {
        int z = band.z, y = band.y + row;
        float outer = gp_drift_taper(&taps[0], z) * gp_drift_taper(&taps[1], y * axes[1].step);
        float *out = gp_fourier_row(&work->args.plan, scratch, row);
        if (outer == 0 || rule.end - rule.first < width)
            memset(out, 0, (size_t)width * sizeof *out);
        if (outer == 0 || rule.first == rule.end)
            continue;
        find_columns(work, z, y, columns);
        if (step == 1)
            mix_columns(rule, columns, 1, outer, out);
        else
            mix_columns(rule, columns, 2, outer, out);
    }
    gp_fourier_job fourier = transform_of(work, work->side);
    GP_ISA(gp_fourier_band_forward)(&fourier, band, scratch);
}

/* --- The stages */

static void transform(frame_job *job, int side) {
    gp_fourier_job fourier = transform_of(&job->work, side);
    gp_fourier_pass y = gp_fourier_pass_y(&fourier.plan, true, false);
    gp_fourier_pass z = gp_fourier_pass_z(&fourier.plan, true, false);
    job->work.side = side;
    gp_cpu_for(job->cpu, gp_fourier_band_count(&fourier.plan), transform_band, job);
    GP_ISA(gp_fourier_run_pass)(&fourier, &y, job->cpu);
    GP_ISA(gp_fourier_run_pass)(&fourier, &z, job->cpu);
}

static void cross_line(void *context, int64_t index, void *scratch) {
    (void)scratch;
    const gp_drift_work *work = &((const frame_job *)context)->work;
    gp_drift_line line = gp_drift_line_at(work, 0, (int)index);
    GP_EACH_COLUMN(gp_drift_line_bins(&work->args), {
        gp_complex cross = gp_drift_cross(&line, x, lane, GP_DRIFT_SQUARE_ROOT);
        line.moved[x].re = cross.re;
        line.moved[x].im = cross.im;
    });
}

static void sum_part(void *context, int64_t part, void *scratch) {
    (void)scratch;
    const frame_job *job = context;
    _Alignas(64) gp_drift_lanes lanes;
    gp_drift_sum_part(&job->work, job->item, 0, (int)part, &lanes);
    gp_drift_finish_part(&job->work, 0, (int)part, &lanes);
}

static bool run_stage(frame_job *job, gp_drift_stage stage) {
    job->work.stage = stage;
    if (gp_drift_is_wanted(&job->work, 0))
        gp_cpu_for(job->cpu, gp_drift_parts_of(&job->work.args, stage).count, sum_part, job);
    return gp_drift_conclude(&job->work, job->item, 0);
}

static void find_levels(frame_job *job) {
    run_stage(job, GP_DRIFT_LEVELS);
}

static void find_shift(frame_job *job) {
    const gp_drift_work *work = &job->work;
    bool goes_on = run_stage(job, GP_DRIFT_START);
    for (int pass = 0; goes_on && pass <= work->args.passes; pass++) {
        transform(job, GP_DRIFT_REFERENCE);
        transform(job, GP_DRIFT_MOVED);
        if (pass == 0) {
            gp_cpu_for(job->cpu, (int64_t)work->args.plan.z.bins * work->args.plan.groups,
                       cross_line, job);
            gp_fourier_job fourier = transform_of(work, GP_DRIFT_MOVED);
            GP_ISA(gp_fourier_inverse)(&fourier, &work->images, job->cpu);
        }
        goes_on = run_stage(job, pass == 0 ? GP_DRIFT_PEAK : GP_DRIFT_SLOPES);
    }
    run_stage(job, GP_DRIFT_PEARSON);
}

/* --- Dividing a launch: small frames go to a thread each, and all threads share a large one. */

typedef struct {
    gp_cpu base;
    void *scratch;
} lone_thread;

static void run_alone(gp_cpu *cpu, int64_t count, gp_cpu_task *task, void *context) {
    for (int64_t i = 0; i < count; i++)
        task(context, i, ((lone_thread *)cpu)->scratch);
}

static int one_thread(const gp_cpu *cpu) {
    (void)cpu;
    return 1;
}

typedef struct {
    const gp_call *call;
    const gp_cpu *cpu;
    void (*find)(frame_job *job);
} launch;

static void take_small_frame(void *context, int64_t item, void *scratch) {
    const launch *l = context;
    lone_thread thread = {{run_alone, one_thread, l->cpu->cancelled}};
    frame_job job = {.item = (int)item, .cpu = &thread.base};
    thread.scratch = (char *)scratch + gp_drift_lay_out(&job.work, l->call, 1, scratch);
    l->find(&job);
}

static void take_frames(const gp_call *call, gp_cpu *cpu, void (*find)(frame_job *job)) {
    if (!call->scratch) {
        gp_cpu_for(cpu, *call->items.count, take_small_frame, &(launch){call, cpu, find});
        return;
    }
    frame_job job = {.cpu = cpu};
    gp_drift_lay_out(&job.work, call, 1, call->scratch);
    for (; job.item < *call->items.count; job.item++)
        find(&job);
}

void GP_ISA(gp_drift_levels_whole)(const gp_call *call, gp_cpu *cpu) {
    take_frames(call, cpu, find_levels);
}

void GP_ISA(gp_drift_search_whole)(const gp_call *call, gp_cpu *cpu) {
    take_frames(call, cpu, find_shift);
}
