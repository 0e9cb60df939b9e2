/* Makes NaN of the float32 samples outside a rectangle, so that summaries and histograms pass over
 * them. The rectangle is the gp_counted that is the row of in[1]. */
#ifndef GP_KERNELS_MARGINS_H
#define GP_KERNELS_MARGINS_H

#include "kernels/copy/convert.h"

typedef struct {
    gp_view in, kept, out;
} gp_margins_kernel_args;

enum { GP_MARGINS_THREADS = 256, GP_MARGINS_SAMPLES = 4 /* for each thread */ };

extern const gp_op gp_op_blank_margins;

#endif
