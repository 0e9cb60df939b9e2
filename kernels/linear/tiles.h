/* Host code that the filters share for the GPU. */
#ifndef GP_KERNELS_TILES_H
#define GP_KERNELS_TILES_H

#include "kernels/common/op.h"

/* Room for a float32 plane of the output's size for each item. */
static inline size_t gp_float_planes_bytes(const gp_call *call) {
    size_t plane = GP_ROUND_UP((size_t)call->out.width, GP_GPU_PITCH) * (size_t)call->out.height;
    return plane * sizeof(float) * (size_t)call->items.capacity;
}

/* The dispatch that gp_tile_corner expects: a block for each tile of the input in x, and the items
 * in y. */
static inline gp_dispatch gp_dispatch_of_tiles(const gp_call *call, const char *module,
                                               const char *kernel, int tile_width, int tile_height,
                                               unsigned threads) {
    unsigned across = (unsigned)GP_CEIL_DIV(call->in[0].width, tile_width);
    unsigned down = (unsigned)GP_CEIL_DIV(call->in[0].height, tile_height);
    return (gp_dispatch){
        .module = module,
        .kernel = kernel,
        .grid = {across * down, (unsigned)call->items.capacity},
        .block = {threads},
    };
}

#endif
