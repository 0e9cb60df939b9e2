#include "kernels/motion/drift_samples.h"
#include "kernels/motion/drift_sequence.h"

/* --- The levels and the search */

static size_t work_bytes(const gp_call *call, int places) {
    gp_drift_work work;
    return gp_drift_lay_out(&work, call, places, NULL);
}

static bool stays_with_one_thread(const gp_call *call) {
    const gp_view *in = &call->in[0];
    return (int64_t)in->width * in->height * in->depth <= GP_DRIFT_CACHED_BYTES &&
           work_bytes(call, 1) <= GP_DRIFT_CACHED_BYTES;
}

static size_t scratch_bytes(const gp_call *call, gp_backend_kind backend) {
    if (backend == GP_BACKEND_CUDA)
        return work_bytes(call, call->items.capacity);
    return stays_with_one_thread(call) ? 0 : work_bytes(call, 1);
}

/* Resampling keeps a row of tapers and one of columns, with margins. */
static size_t thread_scratch_bytes(const gp_call *call, int rows) {
    (void)rows;
    const gp_drift_args *args = call->args;
    size_t resampling = ((size_t)args->axes[2].period + args->axes[2].size + 64) * sizeof(float);
    return resampling + gp_fourier_thread_bytes(&args->plan) +
           (stays_with_one_thread(call) ? work_bytes(call, 1) : 0);
}

static void dispatch(gp_gpu *gpu, const char *kernel, int64_t blocks, int items, int threads,
                     const void *args) {
    gp_gpu_dispatch(gpu,
                    &(gp_dispatch){.module = "drift",
                                   .kernel = kernel,
                                   .grid = {(unsigned)blocks, (unsigned)items},
                                   .block = {(unsigned)threads}},
                    args);
}

static void run_stage(gp_gpu *gpu, gp_drift_work work, gp_drift_stage stage, int next_pass) {
    int items = work.items.capacity, parts = gp_drift_parts_of(&work.args, stage).count;
    work.stage = stage;
    work.pass = next_pass;
    if (parts)
        dispatch(gpu, "drift_sum", parts, items, GP_DRIFT_LANES, &work);
    dispatch(gpu, "drift_conclude", GP_CEIL_DIV(items, GP_DRIFT_LANES), 1, GP_DRIFT_LANES, &work);
}

static void levels_cuda(const gp_call *call, gp_gpu *gpu) {
    gp_drift_work work;
    gp_drift_lay_out(&work, call, call->items.capacity, call->scratch);
    run_stage(gpu, work, GP_DRIFT_LEVELS, 0);
}

/* Every pass is recorded. One that no frame needs has a count of 0, and its kernels end at once. */
static void run_pass(gp_gpu *gpu, gp_drift_work work, int pass) {
    const gp_fourier *plan = &work.args.plan;
    int items = work.items.capacity;
    int64_t samples = (int64_t)plan->z.period * plan->y.period * plan->x.period;
    gp_fourier_job job = {*plan, work.table, {work.counts + pass, work.items.at, items}};
    work.pass = pass;
    work.stage = pass == 0 ? GP_DRIFT_PEAK : GP_DRIFT_SLOPES;
    for (work.side = GP_DRIFT_REFERENCE; work.side <= GP_DRIFT_MOVED; work.side++) {
        dispatch(gpu, "drift_resample", GP_CEIL_DIV(samples, GP_DRIFT_THREADS), items,
                 GP_DRIFT_THREADS, &work);
        job.spectra = work.spectra[work.side];
        gp_fourier_forward_cuda(&job, &work.images, gpu);
    }
    if (pass == 0) {
        dispatch(gpu, "drift_cross", (int64_t)plan->z.bins * plan->groups, items, GP_DRIFT_THREADS,
                 &work);
        gp_fourier_inverse_cuda(&job, &work.images, gpu);
    }
    run_stage(gpu, work, work.stage, pass + 1);
}

static void search_cuda(const gp_call *call, gp_gpu *gpu) {
    gp_drift_work work;
    gp_drift_lay_out(&work, call, call->items.capacity, call->scratch);
    gp_gpu_fill(gpu, work.counts, 0, GP_DRIFT_MOST_PASSES + 2);
    run_stage(gpu, work, GP_DRIFT_START, 0);
    for (int pass = 0; pass <= work.args.passes; pass++)
        run_pass(gpu, work, pass);
    run_stage(gpu, work, GP_DRIFT_PEARSON, 0);
}

const gp_op gp_op_drift_levels = {.name = "drift_levels",
                                  .scratch_bytes = scratch_bytes,
                                  .thread_scratch_bytes = thread_scratch_bytes,
                                  .whole = GP_ISA_TABLE(gp_drift_levels_whole),
                                  .cuda = levels_cuda};

const gp_op gp_op_drift_search = {.name = "drift_search",
                                  .scratch_bytes = scratch_bytes,
                                  .thread_scratch_bytes = thread_scratch_bytes,
                                  .whole = GP_ISA_TABLE(gp_drift_search_whole),
                                  .cuda = search_cuda};

/* --- From frame to frame */

static gp_drift_sequence sequence_of(const gp_call *call) {
    return (gp_drift_sequence){call->items,    {call->in[0], call->in[1]},
                               call->out,      call->scratch,
                               call->findings, ((const gp_drift_args *)call->args)->to_previous};
}

static size_t frame_bytes(const gp_call *call) {
    return (size_t)call->in[0].plane_bytes * (size_t)call->in[0].depth;
}

static void choose_cpu(const gp_call *call, gp_cpu *cpu) {
    (void)cpu;
    gp_drift_sequence sequence = sequence_of(call);
    gp_drift_choose(&sequence);
    const gp_drift_holder *holder = call->scratch;
    char *held = (char *)call->scratch + GP_DRIFT_HEADER_BYTES;
    if (holder->copy_to)
        memcpy(holder->copy_to, held, frame_bytes(call));
    if (holder->copy_from)
        memcpy(held, holder->copy_from, frame_bytes(call));
}

static void choose_cuda(const gp_call *call, gp_gpu *gpu) {
    gp_drift_sequence sequence = sequence_of(call);
    dispatch(gpu, "drift_choose", 1, 1, 1, &sequence);
    dispatch(gpu, "drift_hold", GP_CEIL_DIV((int64_t)frame_bytes(call) / 16, GP_DRIFT_THREADS), 1,
             GP_DRIFT_THREADS, &sequence);
}

const gp_op gp_op_drift_choose = {
    .name = "drift_choose", .whole = {choose_cpu, choose_cpu, choose_cpu}, .cuda = choose_cuda};

static void rows_cpu(const gp_call *call, gp_cpu *cpu) {
    (void)cpu;
    gp_drift_sequence sequence = sequence_of(call);
    gp_drift_make_rows(&sequence);
}

static void rows_cuda(const gp_call *call, gp_gpu *gpu) {
    gp_drift_sequence sequence = sequence_of(call);
    dispatch(gpu, "drift_rows", 1, 1, 1, &sequence);
}

const gp_op gp_op_drift_rows = {
    .name = "drift_rows", .whole = {rows_cpu, rows_cpu, rows_cpu}, .cuda = rows_cuda};
