#include "kernels/rank/median.h"

static gp_median_args size_of(const gp_call *call) {
    return *(const gp_median_args *)call->args;
}

static gp_median_planes planes_of(const gp_call *call) {
    return (gp_median_planes){call->in[0], call->out, call->items.at, size_of(call)};
}

static size_t network_thread_bytes(const gp_call *call, int rows) {
    (void)rows;
    gp_median_args size = size_of(call);
    return (size_t)(GP_NETWORK_CPU_ROWS + size.y - 1) * (size_t)size.z * GP_NETWORK_CPU_PITCH;
}

static void through_cuda(const gp_call *call, gp_gpu *gpu) {
    static const char *const kernels[] = {"median_through_3", "median_through_5",
                                          "median_through_7", "median_through_9"};
    gp_through_kernel_args args = {planes_of(call), (uint32_t)call->items.capacity};
    gp_dispatch dispatch = {
        .module = "median_through",
        .kernel = kernels[size_of(call).z / 2 - 1],
        .grid = {(unsigned)GP_CEIL_DIV(call->out.plane_bytes, GP_THROUGH_BLOCK_BYTES) *
                 args.capacity},
        .block = {GP_NETWORK_THREADS},
    };
    gp_gpu_dispatch(gpu, &dispatch, &args);
}

static void network_cuda(const gp_call *call, gp_gpu *gpu) {
    static const char *const kernels[][3] = {
#define NAMES(TAPS, ROWS)                                                                          \
    {"median_" #TAPS "x" #ROWS "_U8", "median_" #TAPS "x" #ROWS "_U16",                            \
     "median_" #TAPS "x" #ROWS "_U32"},
        GP_NETWORKS(NAMES)
#undef NAMES
    };
    gp_median_args size = size_of(call);
    if (size.y == 1 && size.x == 1) {
        through_cuda(call, gpu);
        return;
    }
    gp_network_kernel_args args = {planes_of(call),
                                   gp_network_taps_of(size, GP_NETWORK_ROW_WORDS, 1), 0};
    int row_bytes = size.z * GP_NETWORK_ROW_WORDS * (int)sizeof(uint32_t);
    int fitting = (48 << 10) / row_bytes - (size.y - 1);
    args.rows = GP_MIN(size.z > 1 ? 16 : 32, fitting / 2 * 2);
    size_t sample_bytes = gp_dtype_bytes(call->out.dtype);
    int columns = GP_NETWORK_THREADS * (sample_bytes < 4 ? 2 : 1);
    int64_t tiles =
        (int64_t)GP_CEIL_DIV(call->out.width, columns) * GP_CEIL_DIV(call->out.height, args.rows);
    gp_dispatch dispatch = {
        .module = "median_network",
        .kernel = kernels[gp_network_for(size)][sample_bytes / 2],
        .grid = {(unsigned)tiles, (unsigned)call->items.capacity},
        .block = {GP_NETWORK_THREADS},
        .shared_bytes = (size_t)row_bytes * (size_t)(args.rows + size.y - 1),
    };
    gp_gpu_dispatch(gpu, &dispatch, &args);
}

typedef struct {
    int32_t capacity;
    size_t block_bytes;
    bool shared;
    int64_t blocks;
} sorted_layout;

/* Where the entries outgrow shared memory, blocks take turns with the tiles. There are enough of
 * them to fill a GPU, unless their buffers would dwarf the images. */
static sorted_layout sorted_layout_of(const gp_call *call) {
    gp_median_args size = size_of(call);
    const gp_view *out = &call->out;
    size_t sample_bytes = gp_dtype_bytes(out->dtype);
    sorted_layout layout = {
        .capacity = size.z * (GP_MIN(out->height, GP_SORTED_TILE) + size.y - 1) *
                    (GP_MIN(out->width, GP_SORTED_TILE) + size.x - 1),
        .blocks = (int64_t)GP_CEIL_DIV(out->height, GP_SORTED_TILE) *
                  GP_CEIL_DIV(out->width, GP_SORTED_TILE) * call->items.capacity,
    };
    layout.block_bytes = 2 * (size_t)layout.capacity * (sample_bytes < 4 ? 4 : 8);
    layout.shared = layout.block_bytes <= GP_SORTED_SHARED_BYTES;
    size_t image_bytes = sample_bytes * out->width * out->height * call->items.capacity;
    size_t room = GP_MIN(GP_MAX(8 * image_bytes, 4 << 20), 256 << 20);
    int64_t most = layout.shared ? INT32_MAX : GP_MIN(GP_CEIL_DIV(room, layout.block_bytes), 512);
    layout.blocks = GP_MIN(layout.blocks, most);
    return layout;
}

static size_t sorted_scratch_bytes(const gp_call *call, gp_backend_kind backend) {
    sorted_layout layout = sorted_layout_of(call);
    return backend == GP_BACKEND_CPU || layout.shared ? 0 : layout.block_bytes * layout.blocks;
}

static size_t sorted_thread_bytes(const gp_call *call, int rows) {
    (void)rows;
    return gp_sorted_cpu_capacity(size_of(call), &call->out) * GP_SORTED_CPU_SAMPLE_BYTES;
}

static void sorted_cuda(const gp_call *call, gp_gpu *gpu) {
    sorted_layout layout = sorted_layout_of(call);
    gp_sorted_kernel_args args = {planes_of(call), call->items.capacity, layout.capacity,
                                  layout.shared ? NULL : call->scratch};
    gp_dispatch dispatch = {
        .module = "median_sorted",
        .kernel =
            gp_dtype_bytes(call->out.dtype) < 4 ? "median_sorted_narrow" : "median_sorted_wide",
        .grid = {(unsigned)layout.blocks},
        .block = {GP_SORTED_THREADS},
        .shared_bytes = layout.shared ? layout.block_bytes : 0,
    };
    gp_gpu_dispatch(gpu, &dispatch, &args);
}

static size_t histogram_thread_bytes(const gp_call *call, int rows) {
    (void)rows;
    return (size_t)(GP_HISTOGRAM_TILE + size_of(call).x) * GP_HISTOGRAM_COLUMN_BYTES;
}

static const gp_op network_op = {
    .name = "median by network",
    .thread_scratch_bytes = network_thread_bytes,
    .rows = GP_ISA_TABLE(gp_median_network_rows),
    .cuda = network_cuda,
};

static const gp_op sorted_op = {
    .name = "median",
    .scratch_bytes = sorted_scratch_bytes,
    .thread_scratch_bytes = sorted_thread_bytes,
    .rows = GP_ISA_TABLE(gp_median_sorted_rows),
    .cuda = sorted_cuda,
};

static const gp_op histogram_op = {
    .name = "median of bytes",
    .scratch_bytes = sorted_scratch_bytes,
    .thread_scratch_bytes = histogram_thread_bytes,
    .rows = GP_ISA_TABLE(gp_median_histogram_rows),
    .cuda = sorted_cuda,
};

const gp_op *gp_median_op(gp_median_args size, gp_dtype dtype) {
    if (gp_network_for(size) >= 0)
        return &network_op;
    bool countable = size.z * size.y * size.x <= GP_HISTOGRAM_MAX_SAMPLES;
    return dtype == GP_U8 && countable ? &histogram_op : &sorted_op;
}
