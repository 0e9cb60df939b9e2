#include "kernels/morphology/morph_factors.h"

/* A family's kernels, by gp_dtype. */
#define KERNEL_NAMES(family)                                                                       \
    {                                                                                              \
        "morph_" family "_uint8", "morph_" family "_uint16", "morph_" family "_float32",           \
            "morph_" family "_uint32"                                                              \
    }

enum {
    WARP = 32,
    SECTOR_WORDS = 8,
    BOX_TILE_WORDS = 192 /* the most that a block writes of each row; the best on an H100 */
};

/* --- CPU */

static size_t box_scratch_bytes(const gp_call *call, int rows) {
    const gp_morph_args *args = call->args;
    size_t bundle =
        GP_MAX(gp_morph_line_of(&call->out, args->x).pitch_bytes, GP_MORPH_BUNDLE_BYTES);
    size_t line = gp_morph_line_of(&call->out, (gp_morph_span){0}).pitch_bytes;
    return bundle + GP_MORPH_ALIGNMENT + (size_t)GP_MIN(rows, gp_morph_length(args->y)) * line;
}

static size_t taps_scratch_bytes(const gp_call *call, int rows) {
    (void)rows;
    return box_scratch_bytes(call, 1);
}

static size_t factored_scratch_bytes(const gp_call *call, int most_rows) {
    size_t most = 0;
    for (int rows = 1; rows <= most_rows; rows++) { /* fewer rows make wider tiles */
        gp_morph_block block = gp_morph_block_of(call, rows);
        most = GP_MAX(most, block.block_bytes +
                                GP_MORPH_PASS_TAPS * (block.pitch_bytes + GP_MORPH_ALIGNMENT));
    }
    return most;
}

static size_t round_scratch_bytes(const gp_call *call, int rows) {
    if (((const gp_morph_args *)call->args)->factored)
        return factored_scratch_bytes(call, rows);
    gp_morph_round_layout layout = gp_morph_round_layout_of(call, rows);
    return 2 * gp_morph_lines_bytes(&layout, layout.bundle_rows) +
           gp_morph_lines_bytes(&layout, layout.ordinal_rows) +
           gp_morph_lines_bytes(&layout, layout.best_rows);
}

/* --- CUDA */

static gp_morph_kernel_args kernel_args_of(const gp_call *call) {
    return (gp_morph_kernel_args){
        .in = call->in[0],
        .image = call->in[call->inputs - 1],
        .out = call->out,
        .items = call->items.at,
        .heights = call->constants,
        .args = *(const gp_morph_args *)call->args,
    };
}

static void dispatch_tiles(const gp_call *call, gp_gpu *gpu, gp_dispatch dispatch,
                           gp_morph_kernel_args *a) {
    a->tiles_across = GP_CEIL_DIV(a->out.width, a->tile_width);
    dispatch.grid[0] =
        (unsigned)a->tiles_across * (unsigned)GP_CEIL_DIV(a->out.height, a->tile_height);
    dispatch.grid[1] = (unsigned)call->items.capacity;
    gp_gpu_dispatch(gpu, &dispatch, a);
}

static int word_samples(const gp_view *view) {
    return gp_dtype_bytes(view->dtype) < 4 ? 2 : 1;
}

static void box_cuda(const gp_call *call, gp_gpu *gpu) {
    static const char *const kernels[] = KERNEL_NAMES("box");
    gp_morph_kernel_args a = kernel_args_of(call);
    int samples = word_samples(&a.out);
    a.margin = GP_ROUND_UP(a.args.x.before, SECTOR_WORDS * samples);
    int halo_words = GP_CEIL_DIV(a.margin + a.args.x.after, samples);
    /* One word fewer than there are threads, so that an odd pitch fits in 48 KiB. */
    int most_words = GP_MIN(GP_MORPH_BOX_THREADS - 1 - halo_words, BOX_TILE_WORDS);
    int runs = GP_CEIL_DIV(a.out.width, GP_MORPH_RUN);
    int tiles = GP_CEIL_DIV(runs, most_words * samples / GP_MORPH_RUN);
    a.tile_width = GP_CEIL_DIV(runs, tiles) * GP_MORPH_RUN;
    a.tile_height = GP_MORPH_RUN;
    a.tile_words = a.tile_width / samples + halo_words;
    int pitch = GP_MAX(a.tile_words | 1, a.tile_width / samples + GP_MORPH_QUAD);
    gp_dispatch dispatch = {
        .module = "morph_box",
        .kernel = kernels[a.out.dtype],
        .block = {(unsigned)GP_ROUND_UP(a.tile_words, WARP)},
        .shared_bytes = (size_t)pitch * GP_MORPH_RUN * sizeof(uint32_t),
    };
    dispatch_tiles(call, gpu, dispatch, &a);
}

static void taps_cuda(const gp_call *call, gp_gpu *gpu) {
    static const char *const kernels[] = KERNEL_NAMES("taps");
    gp_morph_kernel_args a = kernel_args_of(call);
    int quad = GP_MORPH_QUAD * word_samples(&a.out), quads = GP_CEIL_DIV(a.out.width, quad);
    /* For taps along X, a block that lies along the row finds most samples in the L1 cache. */
    int across = WARP;
    while (gp_morph_length(a.args.x) > 1 && across < GP_MIN(quads, GP_MORPH_TAPS_THREADS))
        across *= 2;
    a.tile_width = across * quad;
    a.tile_height = GP_MORPH_TAPS_THREADS / across;
    gp_dispatch dispatch = {
        .module = "morph_taps",
        .kernel = kernels[a.out.dtype],
        .block = {(unsigned)across, (unsigned)a.tile_height},
    };
    dispatch_tiles(call, gpu, dispatch, &a);
}

static void round_cuda(const gp_call *call, gp_gpu *gpu) {
    static const char *const disks[] = KERNEL_NAMES("disk");
    static const char *const ellipsoids[] = KERNEL_NAMES("ellipsoid");
    gp_morph_kernel_args a = kernel_args_of(call);
    int quad = GP_MORPH_QUAD * word_samples(&a.out), warp_width = WARP * quad;
    int margin = GP_ROUND_UP(a.args.x.after, quad);
    /* Margins take at most a quarter of a tile, or a little more where that spares the barriers
     * between warps. A tile that spans the image needs none. */
    int warps = 5 * margin <= warp_width ? 1 : GP_CEIL_DIV(8 * margin, warp_width);
    warps = GP_MIN(warps, GP_MORPH_WIDE_THREADS / WARP);
    warps = GP_MIN(warps, GP_CEIL_DIV(a.out.width, warp_width));
    a.margin = warps * warp_width < a.out.width ? margin : 0;
    a.tile_width = warps * warp_width - 2 * a.margin;
    int layers = GP_MAX(GP_MORPH_ROUND_WARPS / warps, 1);
    a.tile_height = layers * GP_MORPH_ROUND_ROWS;
    gp_dispatch dispatch = {
        .module = "morph_round",
        .kernel = (a.args.z.after ? ellipsoids : disks)[a.out.dtype],
        .block = {(unsigned)(warps * WARP), (unsigned)layers},
    };
    dispatch_tiles(call, gpu, dispatch, &a);
}

const gp_op gp_op_morph_box = {
    .name = "morph_box",
    .thread_scratch_bytes = box_scratch_bytes,
    .rows = GP_ISA_TABLE(gp_morph_box_rows),
    .cuda = box_cuda,
};

const gp_op gp_op_morph_taps = {
    .name = "morph_taps",
    .thread_scratch_bytes = taps_scratch_bytes,
    .rows = GP_ISA_TABLE(gp_morph_taps_rows),
    .cuda = taps_cuda,
};

const gp_op gp_op_morph_round = {
    .name = "morph_round",
    .thread_scratch_bytes = round_scratch_bytes,
    .rows = GP_ISA_TABLE(gp_morph_round_rows),
    .cuda = round_cuda,
};
