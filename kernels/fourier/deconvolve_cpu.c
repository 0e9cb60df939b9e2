#include "kernels/fourier/cpu.h"
#include "kernels/fourier/deconvolve.h"

typedef struct {
    const gp_fourier_job *job;
    const gp_lucy_rows *rows;
} rows_work;

/* The bits of floats that are not negative are in the order of the floats. */
GP_INLINE int32_t higher_bits(int32_t bits, float value) {
    int32_t own = (int32_t)gp_float_bits(value > 0 ? value : 0);
    return GP_MAX(bits, own);
}

static void raise_maximum(uint32_t *maximum, int32_t bits) {
    uint32_t seen = __atomic_load_n(maximum, __ATOMIC_RELAXED);
    while (seen < (uint32_t)bits &&
           !__atomic_compare_exchange_n(maximum, &seen, (uint32_t)bits, true, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED)) {
    }
}

/* Turns the blurred row into the ratio, and returns whether any of that is in doubt. */
GP_INLINE bool divide_row(float *row, const void *samples, gp_dtype dtype, int width, float floor,
                          int32_t *highest) {
    int32_t bits = *highest, doubts = 0;
#pragma omp simd reduction(max : bits) reduction(| : doubts)
    for (int x = 0; x < width; x++) {
        float sample = gp_sample_float(samples, dtype, x), blurred = row[x];
        bits = higher_bits(bits, blurred);
        doubts |= gp_lucy_in_doubt(sample, blurred, floor);
        row[x] = gp_lucy_ratio(sample, blurred, floor);
    }
    *highest = bits;
    return doubts;
}

static void divide_task(void *context, int64_t index, void *scratch) {
    const rows_work *work = context;
    const gp_lucy_rows *rows = work->rows;
    const gp_fourier *plan = &work->job->plan;
    if (rows->phase == GP_LUCY_DIVIDE_LEFT && !rows->left[index])
        return;
    gp_fourier_band band = gp_fourier_band_at(plan, index);
    GP_ISA(gp_fourier_band_inverse)(work->job, band, scratch);
    float floor = gp_lucy_floor(rows, band.item);
    int32_t highest = 0, width = plan->x.size;
    bool in_doubt = false;
    for (int y = 0; y < band.rows; y++) {
        float *row = gp_fourier_row(plan, scratch, y);
        const void *samples = gp_fourier_image_row(&rows->image, band, y);
        if (rows->image.dtype == GP_U8)
            in_doubt |= divide_row(row, samples, GP_U8, width, floor, &highest);
        else if (rows->image.dtype == GP_U16)
            in_doubt |= divide_row(row, samples, GP_U16, width, floor, &highest);
        else
            in_doubt |= divide_row(row, samples, GP_F32, width, floor, &highest);
    }
    if (rows->phase == GP_LUCY_DIVIDE) {
        raise_maximum(&rows->blurred_maxima[band.item], highest);
        rows->left[index] = in_doubt;
        if (in_doubt)
            return;
    }
    GP_ISA(gp_fourier_band_forward)(work->job, band, scratch);
}

static void update_task(void *context, int64_t index, void *scratch) {
    const rows_work *work = context;
    const gp_lucy_rows *rows = work->rows;
    const gp_fourier *plan = &work->job->plan;
    gp_fourier_band band = gp_fourier_band_at(plan, index);
    int32_t highest = 0, width = plan->x.size;
    if (rows->phase != GP_LUCY_START)
        GP_ISA(gp_fourier_band_inverse)(work->job, band, scratch);
    for (int y = 0; y < band.rows; y++) {
        float *row = gp_fourier_row(plan, scratch, y);
        float *estimate = gp_fourier_image_row(&rows->estimate, band, y);
        if (rows->phase == GP_LUCY_START)
            for (int x = 0; x < width; x++) {
                estimate[x] = GP_LUCY_FIRST_ESTIMATE;
                row[x] = 1;
            }
#pragma omp simd reduction(max : highest)
        for (int x = 0; x < width; x++) {
            float updated = gp_lucy_update(estimate[x], row[x]);
            estimate[x] = row[x] = updated;
            highest = higher_bits(highest, updated);
        }
    }
    if (rows->phase == GP_LUCY_FINISH)
        return;
    raise_maximum(&rows->estimate_maxima[band.item], highest);
    GP_ISA(gp_fourier_band_forward)(work->job, band, scratch);
}

static void clear(uint32_t *words, size_t count, void *cpu) {
    (void)cpu;
    memset(words, 0, count * sizeof *words);
}

static void forward(const gp_fourier_job *job, const gp_view *images, void *cpu) {
    GP_ISA(gp_fourier_forward)(job, images, cpu);
}

static void run_pass(const gp_fourier_job *job, const gp_fourier_pass *pass, void *cpu) {
    GP_ISA(gp_fourier_run_pass)(job, pass, cpu);
}

static void run_rows(const gp_fourier_job *job, const gp_lucy_rows *rows, void *cpu) {
    bool divides = rows->phase == GP_LUCY_DIVIDE || rows->phase == GP_LUCY_DIVIDE_LEFT;
    gp_cpu_for(cpu, gp_fourier_band_count(&job->plan) * *job->items.count,
               divides ? divide_task : update_task, &(rows_work){job, rows});
}

void GP_ISA(gp_deconvolve_whole)(const gp_call *call, gp_cpu *cpu) {
    static const int32_t one = 1;
    static const gp_lucy_backend backend = {clear, forward, run_pass, run_rows, &one};
    gp_deconvolve_run(call, &backend, cpu);
}
