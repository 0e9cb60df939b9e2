/* The Fourier transform of real planes and volumes, with the same bits on every back end.
 *
 * Each axis is padded to a period whose factors are 2, 3 and 5. The transform is made for products
 * of spectra, and saves work in two ways that a product does not notice:
 *
 * - Bins are not sorted. gp_fourier_frequency tells which is where.
 * - Along X the frequencies are (2k - 1/2) / period, so a real row is one complex transform of half
 *   its period. A row then changes sign from one period to the next: what a correlation has at
 *   x = -3 is found, negated, at x = period - 3.
 *
 * A bin is the sum of sample * exp(-2 pi i f . position). At any position, whole or not, the image
 * is the real part of the sum of bin * exp(2 pi i f . position), over gp_fourier_gain. */
#ifndef GP_KERNELS_FOURIER_H
#define GP_KERNELS_FOURIER_H

#include "kernels/common/op.h"
#include "kernels/common/sample.h"

enum {
    GP_FOURIER_MAX_BINS = 6000, /* a line must fit in the 48 KiB that every GPU gives a block */
    GP_FOURIER_MAX_STAGES = 6,
    GP_FOURIER_GROUP = 8,    /* bins along X that lie together in a spectrum */
    GP_FOURIER_THREADS = 288 /* at most; three such blocks leave each thread 72 registers */
};

typedef struct {
    float re, im;
} gp_complex;

/* A stage cuts a line into `blocks`, and each of those into `radix` parts of `part` bins. */
typedef struct {
    int32_t radix, blocks, part;
    uint32_t reciprocal; /* 2^31 / part, rounded up */
    int32_t twiddles;    /* where its radix - 1 for each block start in the table */
} gp_fourier_stage;

typedef struct {
    int32_t size;        /* samples of the image */
    int32_t period;      /* the same with padding */
    int32_t bins;        /* the period; along X, half of it */
    int32_t origin;      /* the sample at position 0; those before it wrap round */
    int32_t margin;      /* samples that are reflected beyond each end; the other padding is 0 */
    int32_t frequencies; /* where they start in the table */
    int32_t stage_count;
    gp_fourier_stage stages[GP_FOURIER_MAX_STAGES];
} gp_fourier_axis;

typedef struct {
    gp_fourier_axis z, y, x;
    int32_t groups;      /* along X; even, and a forward transform makes the spare bins 0 */
    int32_t table_count; /* of gp_complex */
} gp_fourier;

/* Plans for an image of `size` (z, y, x), with periods of at least `least`, and no origin or
 * margin. Returns false if an axis would have over GP_FOURIER_MAX_BINS. */
bool gp_fourier_plan(gp_fourier *plan, const int32_t size[3], const int64_t least[3]);

/* Fills in the plan's `table_count` entries, which belong among a step's constants. */
void gp_fourier_fill_table(const gp_fourier *plan, gp_complex *table);

/* In cycles a sample, from -1/2 to 1/2. */
GP_INLINE float gp_fourier_frequency(const gp_fourier_axis *axis, const gp_complex *table,
                                     int bin) {
    return table[axis->frequencies + bin].re;
}

/* What a forward and an inverse transform together multiply an image by. */
GP_INLINE double gp_fourier_gain(const gp_fourier *plan) {
    return (double)plan->z.bins * plan->y.bins * plan->x.bins;
}

GP_INLINE int64_t gp_fourier_plane_bins(const gp_fourier *plan) {
    return (int64_t)plan->groups * plan->y.bins * GP_FOURIER_GROUP;
}

/* Where a bin is in a spectrum. Each group of columns lies together, for the pass along Y. */
GP_INLINE int64_t gp_fourier_index(const gp_fourier *plan, int z, int y, int x) {
    int64_t group = (int64_t)z * plan->groups + x / GP_FOURIER_GROUP;
    return (group * plan->y.bins + y) * GP_FOURIER_GROUP + x % GP_FOURIER_GROUP;
}

/* The sample that belongs at a position of the period, or -1 for a zero. */
GP_INLINE int gp_fourier_source(const gp_fourier_axis *axis, int position) {
    int index = position + axis->origin;
    if (index < axis->size)
        return index;
    if (index >= axis->size + axis->margin)
        index -= axis->period;
    return index < -axis->margin ? -1 : gp_border_index(index, axis->size, GP_BORDER_REFLECT);
}

/* The same for X, with the sign of what has wrapped round. */
GP_INLINE float gp_fourier_signed(const gp_fourier_axis *x, int position, float sample) {
    return position + x->origin < x->size + x->margin ? sample : -sample;
}

/* Images and spectra come as views. One with no map has `depth` planes for each item in turn. */
GP_INLINE void *gp_fourier_item(const gp_view *view, int item) {
    return view->map ? gp_view_reached(view, item, 0)
                     : gp_view_plane(view, (int64_t)item * view->depth);
}

/* Such a view of spectra at `data`, which is 16-byte aligned. A whole spectrum has z.bins planes.
 * A float32 value of this width, height and depth can hold one too. */
gp_view gp_fourier_spectra(const gp_fourier *plan, void *data, int planes);

/* Transforms of all the items of a launch. Under CUDA the pointers are device addresses. */
typedef struct {
    gp_fourier plan;
    const gp_complex *table;
    gp_items items;
    gp_view spectra;
} gp_fourier_job;

/* A pass along Y or Z, in place. One that only goes forward leaves every bin of a line, and one
 * that ends with the inverse leaves the first `size` positions. */
typedef struct {
    gp_fourier_axis axis;
    int64_t lines;                  /* of an item; a multiple of 16 */
    int64_t group_step, point_step; /* in bins: between groups of lines, and along a line */
    bool forward, inverse;
    /* Where both are set, what lies between them: a product with another spectrum. */
    bool conjugate;
    gp_view factors;
} gp_fourier_pass;

gp_fourier_pass gp_fourier_pass_y(const gp_fourier *plan, bool forward, bool inverse);
gp_fourier_pass gp_fourier_pass_z(const gp_fourier *plan, bool forward, bool inverse);

GP_INLINE int64_t gp_fourier_line_start(const gp_fourier_pass *pass, int64_t line) {
    return line / GP_FOURIER_GROUP * pass->group_step + line % GP_FOURIER_GROUP;
}

/* --- Whole transforms. `images` are float32, and `spectra` whole. The inverse spoils the spectra,
 * is not divided by the gain, and writes the first `size` positions of each axis: to get all, use
 * the plan from gp_fourier_unpadded. See cpu.h for the CPU's, and for folding work into rows. */

void gp_fourier_forward_cuda(const gp_fourier_job *job, const gp_view *images, gp_gpu *gpu);
void gp_fourier_inverse_cuda(const gp_fourier_job *job, const gp_view *images, gp_gpu *gpu);

/* The same transform for an image that fills the periods. */
gp_fourier gp_fourier_unpadded(const gp_fourier *plan);

/* What each CPU thread needs for any part of a transform. */
size_t gp_fourier_thread_bytes(const gp_fourier *plan);

/* The forward transform as a step, of float32 planes or volumes. Its arguments are the plan, its
 * constants the table, and its output has the sides of gp_fourier_spectra. */
extern const gp_op gp_op_fourier_forward;
GP_ISA_DECLARE(gp_whole_fn, gp_fourier_forward_whole);

/* --- Their parts, for operations that do X in kernels of their own; see tiles.cuh. A forward
 * transform is X, then Y, then Z. A pass along a Z of one bin does nothing. */

void gp_fourier_pass_cuda(const gp_fourier_job *job, const gp_fourier_pass *pass, gp_gpu *gpu);

/* A block of a kernel along X takes a band of 2^row_bits rows. */
typedef struct {
    gp_fourier_job job;
    int32_t row_bits, plane_bands;
} gp_fourier_bands;

/* Fills in `bands`, and gives the grid, the block and the shared memory of such a kernel. */
gp_dispatch gp_fourier_band_dispatch(const gp_fourier_job *job, const gp_gpu *gpu,
                                     gp_fourier_bands *bands);

/* Bins from one row of a band to the next: twice an odd number, to spread them over the banks. */
GP_INLINE int gp_fourier_band_pitch(const gp_fourier *plan) {
    return plan->groups * GP_FOURIER_GROUP + 2;
}

typedef struct {
    gp_fourier_bands bands;
    gp_view images;
} gp_fourier_rows_args;

typedef struct {
    gp_fourier_pass pass;
    const gp_complex *table;
    gp_items items;
    gp_view spectra;
    int32_t line_bits; /* a block takes 2^line_bits lines */
} gp_fourier_pass_args;

#endif
