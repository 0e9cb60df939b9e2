/* An operation: one computation, with its CPU code and its CUDA kernels. It allocates nothing,
 * cannot fail, and gives the same bits on every back end however its work is divided. The one
 * freedom is the sign and payload of a NaN, which `save` makes uniform; nothing may depend on it.
 */
#ifndef GP_KERNELS_OP_H
#define GP_KERNELS_OP_H

#include "kernels/common/types.h"

typedef enum { GP_BACKEND_CPU, GP_BACKEND_CUDA } gp_backend_kind;

/* Everything about one step. Under CUDA each pointer is a device address, except `args` and
 * `host_constants`. The functions that size memory see only sizes: the other pointers are null. */
typedef struct {
    gp_items items;
    gp_view out;
    gp_view in[GP_MAX_INPUTS];
    int inputs;
    const void *args;      /* the operation's own struct */
    const void *constants; /* weights or index lists, too long for `args` */
    const void *host_constants;
    void *scratch;          /* 256-byte aligned, holding rubbish */
    uint64_t *findings;     /* one for each item, zero at first; NULL unless the step asked */
    const uint64_t *cursor; /* tables: 0, or the `next` of the portion before */
    int64_t portion_rows;   /* tables: how many raw rows fit behind the gp_portion at out.data */
} gp_call;

/* --- The CPU side. Files in a build list's `isa_sources` are compiled once for each instruction
 * set, and name their entry points with GP_ISA(name) from kernels/common/vector.h. */

typedef enum { GP_ISA_BASE, GP_ISA_AVX2, GP_ISA_AVX512, GP_ISA_COUNT } gp_isa;

#ifdef __x86_64__
#define GP_ISA_DECLARE(type, name) type name##_base, name##_avx2, name##_avx512
#define GP_ISA_TABLE(name)                                                                         \
    { name##_base, name##_avx2, name##_avx512 }
#else
#define GP_ISA_DECLARE(type, name) type name##_base
#define GP_ISA_TABLE(name)                                                                         \
    { name##_base }
#endif

/* Writes rows [y0, y1) of one item's output. It reads only the input rows within the step's
 * `halo_y` of those (and their images under the border rule, which lie in that range too): in a
 * chain of steps no others exist. Calls come from many threads at once, usually for 32 to 256
 * rows. `scratch` is the thread's own and 64-byte aligned. Add to a finding atomically. */
typedef void gp_rows_fn(const gp_call *call, int item, int y0, int y1, void *scratch);

typedef void gp_cpu_task(void *context, int64_t index, void *scratch);

/* The executor that the CPU back end gives an operation, which calls it through the functions
 * below. */
typedef struct gp_cpu gp_cpu;
struct gp_cpu {
    void (*for_each)(gp_cpu *cpu, int64_t count, gp_cpu_task *task, void *context);
    int (*threads)(const gp_cpu *cpu);
    bool (*cancelled)(void);
};

/* Does the whole step, dividing it with gp_cpu_for. */
typedef void gp_whole_fn(const gp_call *call, gp_cpu *cpu);

/* Runs task(context, 0 .. count - 1, that thread's scratch) on whichever threads are idle, and
 * waits. Tasks do not call it again. If the run is cancelled it does not return, but leaves the
 * operation, which therefore never sees a loop that was left half done. */
static inline void gp_cpu_for(gp_cpu *cpu, int64_t count, gp_cpu_task *task, void *context) {
    cpu->for_each(cpu, count, task, context);
}

/* How many threads this step can expect; 1 when the others are busy with launches of their own. */
static inline int gp_cpu_threads(const gp_cpu *cpu) {
    return cpu->threads(cpu);
}

/* A task that may take more than a tenth of a second asks this now and then, and returns at once if
 * it is true. */
static inline bool gp_cpu_cancelled(const gp_cpu *cpu) {
    return cpu->cancelled();
}

/* --- The CUDA side. These only enqueue; the back end remembers the first failure. */

typedef struct gp_gpu gp_gpu;

typedef struct {
    const char *module; /* the .cu file's name, without folder or ending */
    const char *kernel;
    unsigned grid[3], block[3]; /* a 0 counts as 1 */
    size_t shared_bytes;        /* dynamic */
    /* May call gp_grid_sync(). The grid is then as many blocks as are resident at once, in x, and
     * at most grid[0] if that is given. */
    bool cooperative;
} gp_dispatch;

typedef struct {
    int multiprocessors;
    size_t shared_bytes; /* the most that one block can have: 48 KiB to 227 KiB */
} gp_gpu_limits;

/* The executor that the CUDA back end gives an operation. */
struct gp_gpu {
    void (*dispatch)(gp_gpu *gpu, const gp_dispatch *dispatch, const void *args);
    void (*fill)(gp_gpu *gpu, void *device, uint32_t word, size_t words);
    gp_gpu_limits limits;
};

/* `args` is the kernel's one parameter, at most 4,000 bytes, and is copied at once. */
static inline void gp_gpu_dispatch(gp_gpu *gpu, const gp_dispatch *dispatch, const void *args) {
    gpu->dispatch(gpu, dispatch, args);
}

static inline void gp_gpu_fill(gp_gpu *gpu, void *device, uint32_t word, size_t words) {
    gpu->fill(gpu, device, word, words);
}

static inline gp_gpu_limits gp_gpu_limits_of(const gp_gpu *gpu) {
    return gpu->limits;
}

typedef struct {
    const char *name;
    /* Bytes of call->scratch, which the planner places in the arena. Optional. */
    size_t (*scratch_bytes)(const gp_call *call, gp_backend_kind backend);
    /* Bytes of each CPU thread's scratch, when `rows` gets at most that many rows. Optional. */
    size_t (*thread_scratch_bytes)(const gp_call *call, int rows);
    /* One of the two. Prefer `rows`: the engine threads it and chains it strip by strip. */
    gp_rows_fn *rows[GP_ISA_COUNT];
    gp_whole_fn *whole[GP_ISA_COUNT];
    void (*cuda)(const gp_call *call, gp_gpu *gpu);
} gp_op;

#endif
