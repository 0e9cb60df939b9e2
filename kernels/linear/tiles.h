/* The launch that gp_tile_corner expects: a block for each tile in x, and the items in y. */
#ifndef GP_KERNELS_TILES_H
#define GP_KERNELS_TILES_H

#include "kernels/common/op.h"

static inline gp_launch gp_launch_tiles(const gp_call *call, const char *module, const char *kernel,
                                        int tile_width, int tile_height, unsigned threads) {
    unsigned across = (unsigned)GP_CEIL_DIV(call->in[0].width, tile_width);
    unsigned down = (unsigned)GP_CEIL_DIV(call->in[0].height, tile_height);
    return (gp_launch){
        .module = module,
        .kernel = kernel,
        .grid = {across * down, (unsigned)call->items.capacity},
        .block = {threads},
    };
}

#endif
