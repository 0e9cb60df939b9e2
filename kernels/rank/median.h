/* The median of an odd box, with the nearest border. The input's reach along T and Z is the
 * window's. Samples are compared by their ordinals, unsigned integers that put -0 before +0 and NaN
 * last; a median is one of them, so every method gives the same bits. */
#ifndef GP_KERNELS_MEDIAN_H
#define GP_KERNELS_MEDIAN_H

#include "kernels/common/op.h"
#include "kernels/stacks/typed.h"

enum { GP_MEDIAN_MAX_SIZE = 101 };

typedef struct {
    int32_t z, y, x;   /* `z` counts the slices of all its frames */
    int32_t t, frames; /* the window's size along T, and the image's */
} gp_median_args;

/* The operation that suits a window and a type. */
const gp_op *gp_median_op(gp_median_args size, gp_dtype dtype);

GP_INLINE uint32_t gp_median_ordinal(uint32_t word, gp_dtype dtype) {
    if (dtype != GP_F32)
        return word;
    uint32_t ordinal = word ^ ((uint32_t)((int32_t)word >> 31) | 0x80000000U);
    return (word & 0x7FFFFFFFU) > 0x7F800000U ? UINT32_MAX : ordinal;
}

/* The inverse of that, as a macro so that it also serves vectors. */
#define GP_MEDIAN_FLOAT_BITS(ordinal) ((ordinal) ^ ((((ordinal) >> 31) - 1) | 0x80000000U))

GP_INLINE uint32_t gp_median_word(uint32_t ordinal, gp_dtype dtype) {
    return dtype == GP_F32 ? GP_MEDIAN_FLOAT_BITS(ordinal) : ordinal;
}

GP_INLINE int gp_nearest(int index, int size) {
    return GP_MIN(GP_MAX(index, 0), size - 1);
}

/* What the windows of one output plane read. */
typedef struct {
    const gp_view *view;
    const int32_t *planes; /* by frame and slice, counted from the output's own */
    int32_t own_plane, z, t;
    int32_t slices, slices_listed; /* of one frame: in the window; those of them that exist */
    gp_median_args size;
} gp_median_source;

GP_INLINE gp_median_source gp_median_source_of(const gp_view *in, const gp_item *items, int item,
                                               gp_median_args size) {
    int32_t z = items[item].z, t = items[item].t, slices = size.t > 1 ? size.z / size.t : size.z;
    int32_t below = GP_MIN(z, slices / 2), listed = below + GP_MIN(in->depth - z, slices / 2 + 1);
    const int32_t *planes =
        in->map + (int64_t)item * in->span + GP_MIN(t, size.t / 2) * listed + below;
    gp_median_source source = {in, planes, *planes, z, t, slices, listed, size};
    return source;
}

/* The top row of the window of output row y, in its slice number `slice`. */
GP_INLINE const char *gp_median_row(const gp_median_source *source, int slice, int y) {
    const gp_view *view = source->view;
    int entry = 0;
    if (source->size.t > 1) {
        int t = source->t + slice / source->slices - source->size.t / 2;
        entry = (gp_nearest(t, source->size.frames) - source->t) * source->slices_listed;
        slice %= source->slices;
    }
    entry += gp_nearest(source->z + slice - source->slices / 2, view->depth) - source->z;
    return gp_plane_row(view, entry ? source->planes[entry] : source->own_plane,
                        gp_nearest(y - source->size.y / 2, view->height));
}

typedef struct {
    gp_view in, out;
    const gp_item *items;
    gp_median_args size;
} gp_median_planes;

/* --- Small windows: selection networks. */

/* The networks, smallest first, as X(samples in a row, rows). A row of a window has those of all
 * its slices, and a shorter one is padded. */
#define GP_NETWORKS(X) X(3, 1) X(9, 1) X(3, 3) X(9, 3) X(5, 5) X(7, 7)

enum {
    GP_NETWORK_MAX_TAPS = 9,
    GP_NETWORK_MAX_ROWS = 7,
    GP_NETWORK_THREADS = 128,
    GP_NETWORK_PACK = 8,
    GP_NETWORK_ROW_WORDS = GP_NETWORK_THREADS + 2 * GP_NETWORK_PACK, /* of a tile on the GPU */
    GP_NETWORK_CPU_BYTES = 2048,                                     /* of a tile's output row */
    GP_NETWORK_CPU_PITCH = GP_NETWORK_CPU_BYTES + 64,
    GP_NETWORK_CPU_ROWS = 16
};

/* The GPU has kernels of its own for windows of one row and column. */
typedef struct {
    gp_median_planes planes;
    uint32_t capacity;
} gp_through_kernel_args;

enum { GP_THROUGH_BLOCK_BYTES = 16384 };

/* The position in GP_NETWORKS of the first that holds the window, or -1. */
GP_INLINE int gp_network_for(gp_median_args size) {
    int position = -1;
#define GP_TRY_NETWORK(TAPS, ROWS)                                                                 \
    position++;                                                                                    \
    if (size.x * size.z <= (TAPS) && size.y == (ROWS))                                             \
        return position;
    GP_NETWORKS(GP_TRY_NETWORK)
    return -1;
}

/* Where a row's samples lie in a tile that keeps the slices of each row together. A lone sample is
 * read three times, which leaves the median as it is. */
typedef struct {
    int32_t count, offsets[GP_NETWORK_MAX_TAPS];
} gp_network_taps;

GP_INLINE gp_network_taps gp_network_taps_of(gp_median_args size, int slice_step, int x_step) {
    gp_network_taps taps = {GP_MAX(size.x * size.z, 3), {0}};
    for (int i = 0; i < size.x * size.z; i++)
        taps.offsets[i] = i / size.x * slice_step + i % size.x * x_step;
    return taps;
}

typedef struct {
    gp_median_planes planes;
    gp_network_taps taps;
    int32_t rows; /* of output in a tile; even */
} gp_network_kernel_args;

/* --- Large windows: a tile's samples are sorted once, and each output counts its way through
 * those that lie in its window. The cost grows with the tile's overlap, and not with the window's
 * area. */

enum {
    GP_SORTED_TILE = 32, /* outputs along each side, on the GPU */
    GP_SORTED_THREADS = 256,
    GP_SORTED_SHARED_BYTES = 36 << 10 /* for the entries, beside the kernel's own 11 KiB */
};

typedef struct {
    gp_median_planes planes;
    int32_t item_count;
    int32_t capacity; /* entries in each of a block's two buffers */
    void *buffers;    /* NULL when they are in shared memory */
} gp_sorted_kernel_args;

/* Outputs along one side of a tile on the CPU. Larger tiles overlap less, but their windows are
 * sparser, which makes longer walks. With its overlap, a side has at most 256 samples. */
GP_INLINE int gp_sorted_cpu_side(gp_median_args size, int window, int image) {
    int side = window < 19 || size.z > 31 ? 32 : window < 51 || size.z > 7 ? 64 : 128;
    return GP_MIN(side, image);
}

/* The most samples in a tile on the CPU, rounded up to leave a whole group of 64 beyond them. */
GP_INLINE size_t gp_sorted_cpu_capacity(gp_median_args size, const gp_view *out) {
    size_t height = gp_sorted_cpu_side(size, size.y, out->height) + size.y - 1;
    size_t width = gp_sorted_cpu_side(size, size.x, out->width) + size.x - 1;
    return GP_ROUND_UP(size.z * height * width + 64, 64);
}

enum { GP_SORTED_CPU_SAMPLE_BYTES = 2 * 8 + 2 + 2 };

/* --- Large windows of uint8 on the CPU: a histogram for each column. */

enum {
    GP_HISTOGRAM_TILE = 512, /* outputs in a row */
    GP_HISTOGRAM_COLUMN_BYTES = 17 * 16 * 2,
    GP_HISTOGRAM_MAX_SAMPLES = INT16_MAX
};

GP_ISA_DECLARE(gp_rows_fn, gp_median_network_rows);
GP_ISA_DECLARE(gp_rows_fn, gp_median_sorted_rows);
GP_ISA_DECLARE(gp_rows_fn, gp_median_histogram_rows);

#endif
