/* The passes of a transform, and how they are launched on a GPU. */
#include "kernels/fourier/cpu.h"

enum {
    /* Tiles up to this size leave room for three blocks on a multiprocessor of 228 KiB. */
    ROOMY_TILE_BYTES = 74 << 10,
    /* A tile takes more than one group of lines only while it stays this small. */
    SMALL_TILE_BYTES = 48 << 10,
    STATIC_SHARED_BYTES = 512, /* left to the kernels for their own use */
    BINS_PER_THREAD = 32       /* so that registers and shared memory run out together */
};

gp_view gp_fourier_spectra(const gp_fourier *plan, void *data, int planes) {
    int32_t floats = 2 * GP_FOURIER_GROUP * plan->y.bins;
    return (gp_view){.data = data,
                     .plane_bytes = gp_fourier_plane_bins(plan) * (int64_t)sizeof(gp_complex),
                     .width = floats,
                     .height = plan->groups,
                     .pitch = floats,
                     .depth = planes,
                     .dtype = GP_F32};
}

gp_fourier_pass gp_fourier_pass_y(const gp_fourier *plan, bool forward, bool inverse) {
    return (gp_fourier_pass){.axis = plan->y,
                             .lines = (int64_t)plan->z.size * plan->groups * GP_FOURIER_GROUP,
                             .group_step = (int64_t)plan->y.bins * GP_FOURIER_GROUP,
                             .point_step = GP_FOURIER_GROUP,
                             .forward = forward,
                             .inverse = inverse};
}

gp_fourier_pass gp_fourier_pass_z(const gp_fourier *plan, bool forward, bool inverse) {
    return (gp_fourier_pass){.axis = plan->z,
                             .lines = plan->z.bins > 1 ? gp_fourier_plane_bins(plan) : 0,
                             .group_step = GP_FOURIER_GROUP,
                             .point_step = gp_fourier_plane_bins(plan),
                             .forward = forward,
                             .inverse = inverse};
}

size_t gp_fourier_thread_bytes(const gp_fourier *plan) {
    size_t point_bytes = GP_FOURIER_MOST_LANES * sizeof(gp_complex);
    size_t band = (size_t)gp_fourier_row_pitch(plan) * GP_FOURIER_MOST_LANES * sizeof(float) +
                  (size_t)plan->groups * GP_FOURIER_GROUP * point_bytes;
    size_t column = (size_t)(GP_MAX(plan->y.bins, plan->z.bins) + 1) * point_bytes;
    return GP_MAX(GP_MAX(band, column), (size_t)GP_FOURIER_CACHED_BYTES);
}

/* A tile has 2^bits lines: a group of them if that fits, and at most 2^most. Fewer than half a
 * group would waste much of each memory access, so to avoid that a tile takes all the room. */
static int tile_bits(const gp_gpu *gpu, int line_bins, int most) {
    size_t line_bytes = (size_t)line_bins * sizeof(gp_complex);
    size_t room = gp_gpu_limits_of(gpu).shared_bytes - STATIC_SHARED_BYTES;
    int bits = most;
    for (; bits > 0; bits--) {
        size_t wanted = bits > 3 ? SMALL_TILE_BYTES : bits == 3 ? ROOMY_TILE_BYTES : room;
        if (line_bytes << bits <= GP_MIN(wanted, room))
            break;
    }
    return bits;
}

static gp_dispatch tile_dispatch(const gp_fourier_job *job, int64_t tiles, int tile_bins) {
    int threads = GP_ROUND_UP(GP_CEIL_DIV(tile_bins, BINS_PER_THREAD), 32);
    return (gp_dispatch){.module = "fourier",
                         .grid = {(unsigned)tiles, (unsigned)job->items.capacity},
                         .block = {(unsigned)GP_MIN(threads, GP_FOURIER_THREADS)},
                         .shared_bytes = (size_t)tile_bins * sizeof(gp_complex)};
}

void gp_fourier_pass_cuda(const gp_fourier_job *job, const gp_fourier_pass *pass, gp_gpu *gpu) {
    if (!pass->lines)
        return;
    int bits = tile_bits(gpu, pass->axis.bins, pass->lines % 32 ? 4 : 5);
    gp_dispatch dispatch = tile_dispatch(job, pass->lines >> bits, pass->axis.bins << bits);
    dispatch.kernel = "fourier_pass";
    gp_gpu_dispatch(gpu, &dispatch,
                    &(gp_fourier_pass_args){*pass, job->table, job->items, job->spectra, bits});
}

gp_dispatch gp_fourier_band_dispatch(const gp_fourier_job *job, const gp_gpu *gpu,
                                     gp_fourier_bands *bands) {
    const gp_fourier *plan = &job->plan;
    int pitch = gp_fourier_band_pitch(plan), bits = tile_bits(gpu, pitch, 3);
    *bands = (gp_fourier_bands){*job, bits, GP_CEIL_DIV(plan->y.size, 1 << bits)};
    return tile_dispatch(job, (int64_t)bands->plane_bands * plan->z.size, pitch << bits);
}

static void rows_cuda(const gp_fourier_job *job, const gp_view *images, const char *kernel,
                      gp_gpu *gpu) {
    gp_fourier_rows_args args = {.images = *images};
    gp_dispatch dispatch = gp_fourier_band_dispatch(job, gpu, &args.bands);
    dispatch.kernel = kernel;
    gp_gpu_dispatch(gpu, &dispatch, &args);
}

void gp_fourier_forward_cuda(const gp_fourier_job *job, const gp_view *images, gp_gpu *gpu) {
    gp_fourier_pass y = gp_fourier_pass_y(&job->plan, true, false);
    gp_fourier_pass z = gp_fourier_pass_z(&job->plan, true, false);
    rows_cuda(job, images, "fourier_rows_forward", gpu);
    gp_fourier_pass_cuda(job, &y, gpu);
    gp_fourier_pass_cuda(job, &z, gpu);
}

void gp_fourier_inverse_cuda(const gp_fourier_job *job, const gp_view *images, gp_gpu *gpu) {
    gp_fourier_pass y = gp_fourier_pass_y(&job->plan, false, true);
    gp_fourier_pass z = gp_fourier_pass_z(&job->plan, false, true);
    gp_fourier_pass_cuda(job, &z, gpu);
    gp_fourier_pass_cuda(job, &y, gpu);
    rows_cuda(job, images, "fourier_rows_inverse", gpu);
}

static size_t forward_thread_bytes(const gp_call *call, int rows) {
    (void)rows;
    return gp_fourier_thread_bytes(call->args);
}

static void forward_cuda(const gp_call *call, gp_gpu *gpu) {
    gp_fourier_job job = {*(const gp_fourier *)call->args, call->constants, call->items, call->out};
    gp_fourier_forward_cuda(&job, &call->in[0], gpu);
}

const gp_op gp_op_fourier_forward = {
    .name = "fourier_forward",
    .thread_scratch_bytes = forward_thread_bytes,
    .whole = GP_ISA_TABLE(gp_fourier_forward_whole),
    .cuda = forward_cuda,
};
