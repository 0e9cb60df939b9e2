#include "kernels/pictures/numbers.h"

static const char font[GP_DIGIT_HEIGHT][10 * GP_DIGIT_STEP] = {
    ".###. ..#.. .###. ####. #..#. ##### ..##. ##### .###. .###.",
    "#...# .##.. #...# ....# #..#. #.... .#... ....# #...# #...#",
    "#...# #.#.. ....# ....# #..#. #.... #.... ...#. #...# #...#",
    "#...# ..#.. ...#. .###. ##### ####. ####. ...#. .###. .####",
    "#...# ..#.. ..#.. ....# ...#. ....# #...# ..#.. #...# ....#",
    "#...# ..#.. .#... ....# ...#. ....# #...# ..#.. #...# ...#.",
    ".###. ##### ##### ####. ...#. ####. .###. ..#.. .###. .##..",
};

void gp_digit_rows(uint64_t rows[GP_DIGIT_HEIGHT]) {
    for (int y = 0; y < GP_DIGIT_HEIGHT; y++) {
        rows[y] = 0;
        for (int x = 0; font[y][x]; x++)
            rows[y] |= (uint64_t)(font[y][x] == '#') << x;
    }
}

gp_numbers_kernel_args gp_numbers_kernel_args_of(const gp_call *call) {
    return (gp_numbers_kernel_args){call->in[0], call->out, call->constants,
                                    ((const gp_numbers_args *)call->args)->scale};
}

static void numbers_cuda(const gp_call *call, gp_gpu *gpu) {
    gp_numbers_kernel_args args = gp_numbers_kernel_args_of(call);
    int64_t threads = (int64_t)args.out.pitch / GP_NUMBERS_SAMPLES * args.out.height;
    gp_dispatch dispatch = {
        .module = "numbers",
        .kernel = "numbers_clear",
        .grid = {(unsigned)GP_CEIL_DIV(threads, GP_NUMBERS_THREADS),
                 (unsigned)call->items.capacity},
        .block = {GP_NUMBERS_THREADS},
    };
    gp_gpu_dispatch(gpu, &dispatch, &args);
    dispatch.kernel = "numbers_write";
    gp_gpu_dispatch(gpu, &dispatch, &args);
}

const gp_op gp_op_numbers = {
    .name = "write numbers",
    .whole = GP_ISA_TABLE(gp_numbers_whole),
    .cuda = numbers_cuda,
};
