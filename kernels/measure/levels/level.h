/* Reads a threshold off a histogram: in[0], with the in[1] that it was made with, if any. The
 * output is one double, which is also the finding. GP_LEVEL_MEAN reads a gp_stats instead.
 * GP_LEVEL_PERCENTILES needs fine bins, and gives a gp_stats whose extremes are two percentiles. */
#ifndef GP_KERNELS_LEVEL_H
#define GP_KERNELS_LEVEL_H

#include "kernels/measure/levels/histogram.h"

typedef enum {
    GP_LEVEL_OTSU,
    GP_LEVEL_TRIANGLE,
    GP_LEVEL_LI,
    GP_LEVEL_MEAN,
    GP_LEVEL_PERCENTILES
} gp_level_method;

/* A threshold that has been found is multiplied by `factor`, and then held within the bounds. */
typedef struct {
    double factor, least, most;
} gp_level_adjustment;

typedef struct {
    gp_histogram_args histogram; /* first, so that these serve as a histogram's arguments too */
    gp_level_method method;
    gp_level_adjustment adjustment;
    double below, above; /* PERCENTILES: the shares of the samples that it may leave out */
} gp_level_args;

/* The samples in the bins before some bin, and the sum of their bins' numbers. */
typedef struct {
    uint64_t count, moment;
} gp_prefix;

typedef struct {
    gp_histogram_kernel_args views;
    gp_level_args args;
    gp_prefix *prefixes;
    uint64_t *findings;
} gp_level_kernel_args;

/* The GPU keeps a prefix for every GP_LEVEL_GPU_STRIDE bins. */
enum { GP_LEVEL_THREADS = 1024, GP_LEVEL_GPU_STRIDE = 8 };

GP_INLINE gp_level_kernel_args gp_level_kernel_args_of(const gp_call *call) {
    gp_level_kernel_args kernel_args = {gp_histogram_kernel_args_of(call),
                                        *(const gp_level_args *)call->args,
                                        (gp_prefix *)call->scratch, call->findings};
    return kernel_args;
}

GP_INLINE int64_t gp_level_prefixes(int32_t bins, int stride) {
    return bins / stride + 1;
}

GP_ISA_DECLARE(gp_rows_fn, gp_level_rows);
extern const gp_op gp_op_level;

#endif
