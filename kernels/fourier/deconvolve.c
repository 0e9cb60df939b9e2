/* The order of the passes, which both back ends follow, and the memory that they use. */
#include "kernels/fourier/deconvolve.h"

/* Offsets in the scratch, which starts with the spectra of the items. */
typedef struct {
    size_t psf_spectra, maxima, left, end;
} scratch_parts;

static scratch_parts scratch_parts_of(const gp_call *call) {
    const gp_deconvolve_args *args = call->args;
    const gp_fourier *plan = &args->plan;
    size_t items = (size_t)call->items.capacity, psfs = args->psf_varies ? items : 1;
    size_t plane_bytes = (size_t)gp_fourier_plane_bins(plan) * sizeof(gp_complex);
    scratch_parts parts = {items * (size_t)plan->z.size * plane_bytes};
    parts.maxima = parts.psf_spectra + psfs * (size_t)plan->z.bins * plane_bytes;
    parts.left = parts.maxima + items * 2 * (size_t)args->iterations * sizeof(uint32_t);
    parts.end = parts.left + items * (size_t)plan->z.size * (size_t)plan->y.size;
    return parts;
}

static size_t scratch_bytes(const gp_call *call, gp_backend_kind backend) {
    (void)backend;
    return scratch_parts_of(call).end;
}

static size_t thread_bytes(const gp_call *call, int rows) {
    (void)rows;
    return gp_fourier_thread_bytes(&((const gp_deconvolve_args *)call->args)->plan);
}

static gp_view psf_view(const gp_call *call) {
    const gp_deconvolve_args *args = call->args;
    if (call->inputs > 1)
        return call->in[1];
    int32_t height = args->psf_size[1], width = args->psf_size[2];
    return (gp_view){.data = (gp_complex *)call->constants + args->plan.table_count,
                     .plane_bytes = (int64_t)height * width * (int64_t)sizeof(float),
                     .width = width,
                     .height = height,
                     .pitch = width,
                     .dtype = GP_F32};
}

/* Returns the spectra, as a view that has one for every item. */
static gp_view transform_psf(const gp_call *call, const gp_lucy_backend *backend, void *executor) {
    const gp_deconvolve_args *args = call->args;
    gp_fourier_job job = {args->plan, call->constants, call->items};
    gp_fourier_axis *axes[] = {&job.plan.z, &job.plan.y, &job.plan.x};
    for (int i = 0; i < 3; i++) {
        axes[i]->size = args->psf_size[i];
        axes[i]->origin = args->psf_size[i] / 2;
        axes[i]->margin = 0;
    }
    if (!args->psf_varies) {
        job.items.capacity = 1;
        job.items.count = backend->one ? backend->one : job.items.count;
    }
    job.spectra =
        gp_fourier_spectra(&job.plan, (char *)call->scratch + scratch_parts_of(call).psf_spectra,
                           args->psf_varies ? job.plan.z.bins : 0);
    gp_view psf = psf_view(call);
    backend->forward(&job, &psf, executor);
    return job.spectra;
}

typedef struct {
    const gp_lucy_backend *backend;
    void *executor;
    gp_fourier_job job;
    gp_view psf_spectra;
    gp_lucy_rows rows;
} lucy_run;

/* All of a convolution but its transforms along X. */
static void convolve(const lucy_run *run, bool flipped) {
    const gp_fourier *plan = &run->job.plan;
    bool flat = plan->z.bins == 1;
    gp_fourier_pass passes[] = {
        gp_fourier_pass_y(plan, true, false),
        flat ? gp_fourier_pass_y(plan, true, true) : gp_fourier_pass_z(plan, true, true),
        gp_fourier_pass_y(plan, false, true),
    };
    passes[1].factors = run->psf_spectra;
    passes[1].conjugate = flipped;
    for (int i = 0; i < 3; i++)
        if (!flat || i == 1)
            run->backend->pass(&run->job, &passes[i], run->executor);
}

static void run_rows(lucy_run *run, gp_lucy_phase phase) {
    run->rows.phase = phase;
    run->backend->rows(&run->job, &run->rows, run->executor);
}

void gp_deconvolve_run(const gp_call *call, const gp_lucy_backend *backend, void *executor) {
    const gp_deconvolve_args *args = call->args;
    scratch_parts parts = scratch_parts_of(call);
    uint32_t *maxima = (uint32_t *)((char *)call->scratch + parts.maxima);
    backend->clear(maxima, (parts.left - parts.maxima) / sizeof *maxima, executor);
    lucy_run run = {
        .backend = backend,
        .executor = executor,
        .job = {args->plan, call->constants, call->items,
                gp_fourier_spectra(&args->plan, call->scratch, args->plan.z.size)},
        .psf_spectra = transform_psf(call, backend, executor),
        .rows = {.image = call->in[0],
                 .estimate = call->out,
                 .left = (uint8_t *)call->scratch + parts.left},
    };
    for (int i = 0; i < args->iterations; i++) {
        run.rows.estimate_maxima = maxima + (ptrdiff_t)2 * i * call->items.capacity;
        run.rows.blurred_maxima = run.rows.estimate_maxima + call->items.capacity;
        run_rows(&run, i ? GP_LUCY_UPDATE : GP_LUCY_START);
        convolve(&run, false);
        run_rows(&run, GP_LUCY_DIVIDE);
        run_rows(&run, GP_LUCY_DIVIDE_LEFT);
        convolve(&run, true);
    }
    run_rows(&run, GP_LUCY_FINISH);
}

static void clear_cuda(uint32_t *words, size_t count, void *gpu) {
    gp_gpu_fill(gpu, words, 0, count);
}

static void forward_cuda(const gp_fourier_job *job, const gp_view *images, void *gpu) {
    gp_fourier_forward_cuda(job, images, gpu);
}

static void pass_cuda(const gp_fourier_job *job, const gp_fourier_pass *pass, void *gpu) {
    gp_fourier_pass_cuda(job, pass, gpu);
}

static void rows_cuda(const gp_fourier_job *job, const gp_lucy_rows *rows, void *gpu) {
    gp_deconvolve_kernel_args args = {.rows = *rows};
    gp_dispatch dispatch = gp_fourier_band_dispatch(job, gpu, &args.bands);
    dispatch.module = "deconvolve";
    dispatch.kernel = "deconvolve_rows";
    gp_gpu_dispatch(gpu, &dispatch, &args);
}

static void deconvolve_cuda(const gp_call *call, gp_gpu *gpu) {
    static const gp_lucy_backend backend = {clear_cuda, forward_cuda, pass_cuda, rows_cuda};
    gp_deconvolve_run(call, &backend, gpu);
}

const gp_op gp_op_deconvolve = {
    .name = "deconvolve",
    .scratch_bytes = scratch_bytes,
    .thread_scratch_bytes = thread_bytes,
    .whole = GP_ISA_TABLE(gp_deconvolve_whole),
    .cuda = deconvolve_cuda,
};
