/* The layout of a thread's scratch for the separable filter, which holds for every instruction
 * set. */
#ifndef GP_KERNELS_SEPARABLE_CPU_H
#define GP_KERNELS_SEPARABLE_CPU_H

#include "kernels/linear/bands.h"
#include "kernels/linear/separable.h"

enum {
    GP_SEPARABLE_BLOCK = 4 * GP_MOST_PAIR, /* the most columns that are made together */
    GP_SEPARABLE_STUB = GP_MOST_PAIR * sizeof(float)
};

/* Offsets are in bytes. */
typedef struct {
    int margin;      /* floats before column 0 in a half row */
    size_t half_row; /* floats in the even, or the odd, columns of a row, with margins */
    size_t zeros;    /* a row of them, for the constant border */
    size_t stubs;    /* copies of the ends of the input rows, GP_SEPARABLE_STUB bytes each */
    size_t pointers; /* to the input rows and to those copies */
    size_t bytes;
} gp_separable_layout;

static inline gp_separable_layout gp_separable_layout_of(const gp_call *call) {
    const gp_separable_args *args = call->args;
    size_t width = GP_ROUND_UP((size_t)call->out.width, GP_SEPARABLE_BLOCK);
    size_t rows = 2 * (size_t)args->radius_y + GP_MOST_BAND;
    gp_separable_layout layout = {.margin = GP_ROUND_UP(args->radius_x / 2 + 1, 16)};
    layout.half_row = width / 2 + 2 * (size_t)layout.margin;
    layout.zeros = layout.half_row * 2 * GP_MOST_BAND * sizeof(float);
    layout.stubs = layout.zeros + width * sizeof(float);
    layout.pointers = layout.stubs + rows * GP_SEPARABLE_STUB;
    layout.bytes = layout.pointers + 2 * rows * sizeof(void *);
    return layout;
}

#endif
