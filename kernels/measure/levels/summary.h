/* The gp_stats of each plane, as a GP_F64 plane of one row; a reduction that pools those; and a
 * table with one raw row for each item of such rows. A summary with sums of GP_U8 or GP_U16 samples
 * may have a GP_U8 mask as in[1], and then leaves out the samples where that is zero. */
#ifndef GP_KERNELS_SUMMARY_H
#define GP_KERNELS_SUMMARY_H

#include "kernels/common/op.h"
#include "kernels/measure/moments.h"

typedef struct {
    bool sums;   /* otherwise only the extremes */
    bool finite; /* skip infinities as well as NaN */
} gp_summary_args;

/* A plane's scratch. */
typedef struct {
    uint64_t sums[GP_WIDE_SUMS];
    uint32_t maxima[GP_MOMENT_MAXIMA];
} gp_plane_totals;

typedef struct {
    gp_view in, out;
    gp_items items;
    gp_plane_totals *totals;
    gp_summary_args args;
    gp_view mask; /* has no data if there is none */
} gp_summary_kernel_args;

enum {
    GP_STATS_FIELDS = sizeof(gp_stats) / sizeof(double),
    GP_SUMMARY_THREADS = 256,
    GP_SUMMARY_SAMPLES = GP_PARTIAL_SAMPLES / 32 /* for each thread */
};

GP_INLINE gp_summary_kernel_args gp_summary_kernel_args_of(const gp_call *call) {
    gp_summary_kernel_args kernel_args = {call->in[0],    call->out,
                                          call->items,    (gp_plane_totals *)call->scratch,
                                          {false, false}, call->in[call->inputs - 1]};
    if (call->inputs == 1)
        kernel_args.mask.data = NULL;
    if (call->args)
        kernel_args.args = *(const gp_summary_args *)call->args;
    return kernel_args;
}

GP_INLINE uint32_t gp_summary_limit(gp_summary_args args) {
    return args.finite ? GP_FINITE_BITS : GP_INFINITE_BITS;
}

/* As gp_partial_add for narrow samples, but it also counts those in the mask. */
GP_INLINE void gp_partial_add_masked(gp_partial *partial, uint32_t word, uint8_t mask) {
    uint32_t inside = 0 - (uint32_t)(mask != 0), kept = word & inside, inverted = ~word & inside;
    partial->least = GP_MAX(partial->least, inverted);
    partial->greatest = GP_MAX(partial->greatest, kept);
    partial->sum += kept;
    partial->low += (uint64_t)(kept * kept);
    partial->count -= inside;
}

GP_INLINE void gp_summary_finish(const gp_summary_kernel_args *a, int item) {
    const gp_plane_totals *totals = &a->totals[item];
    uint64_t samples =
        a->mask.data ? totals->sums[GP_COUNTED] : (uint64_t)a->in.width * (uint64_t)a->in.height;
    *(gp_stats *)gp_view_row(&a->out, item, 0) =
        gp_moments_stats(a->args.sums ? totals->sums : NULL, totals->maxima, a->in.dtype, samples);
}

GP_INLINE void gp_summary_pool_item(const gp_summary_kernel_args *a, int item) {
    gp_stats *out = (gp_stats *)gp_view_row(&a->out, item, 0);
    gp_stats pooled = {0, NAN, NAN, NAN, NAN};
    if (!a->items.at[item].fresh)
        pooled = *out;
    for (int i = 0; i < a->in.span && gp_view_entry(&a->in, item, i) >= 0; i++)
        pooled = gp_stats_pool(
            pooled, *(const gp_stats *)gp_view_plane(&a->in, gp_view_entry(&a->in, item, i)));
    *out = pooled;
}

enum { GP_MOST_TABULATED = 3 };

typedef struct {
    gp_view in[GP_MOST_TABULATED];
    int32_t inputs, row_words;
    gp_portion *portion;
    gp_items items;
} gp_tabulate_kernel_args;

gp_tabulate_kernel_args gp_tabulate_kernel_args_of(const gp_call *call);

/* A raw row is the item's number, then the 64-bit samples of its row in each input. The raw rows
 * always fit in one portion. */
GP_INLINE void gp_tabulate_item(const gp_tabulate_kernel_args *a, int item) {
    uint64_t *words = (uint64_t *)(a->portion + 1) + (int64_t)item * a->row_words;
    *words++ = (uint64_t)item;
    for (int i = 0; i < a->inputs; words += a->in[i++].width)
        memcpy(words, gp_view_row(&a->in[i], item, 0), (size_t)a->in[i].width * sizeof *words);
}

/* Samples of a plane: `count` from number `first` on, in each of so many rows. */
typedef struct {
    int64_t first, count, rows;
} gp_summary_rows;

/* Adds them to totals that other threads may be adding to. */
typedef void gp_summary_add_fn(const gp_summary_kernel_args *a, int item, gp_summary_rows rows,
                               gp_sweep sweep, gp_plane_totals *all);

GP_ISA_DECLARE(gp_summary_add_fn, gp_summary_add);
GP_ISA_DECLARE(gp_whole_fn, gp_summary_whole);
GP_ISA_DECLARE(gp_whole_fn, gp_summary_pool_whole);
GP_ISA_DECLARE(gp_whole_fn, gp_tabulate_whole);
extern const gp_op gp_op_summary, gp_op_summary_pool, gp_op_tabulate;

#endif
