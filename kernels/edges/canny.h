/* Canny's detector in two steps. `ridges` finds the samples whose gradient peaks across the edge,
 * from an image or from float32 dx and dy. `hysteresis` makes the mask of those that are joined to
 * a strong one. Between them is a uint32 image with a gp_ridge_word for each 32 samples of a row.
 */
#ifndef GP_KERNELS_CANNY_H
#define GP_KERNELS_CANNY_H

#include "kernels/common/op.h"
#include "kernels/edges/sobel.h"

/* Bit 0 is the leftmost sample, bits past the row's end are clear, and `weak` includes `strong`. */
typedef struct {
    uint32_t weak, strong;
} gp_ridge_word;

/* In a plane, so that hysteresis can number its runs in 32 bits. */
enum { GP_CANNY_MAX_WORDS = (1 << 28) - 1 };

GP_INLINE int gp_ridge_words(int width) {
    return (int)GP_CEIL_DIV((unsigned)width, 32);
}

/* A strength is |dx| + |dy|, or dx^2 + dy^2. A float holds those of a uint8 image exactly; all
 * others are doubles, which hold those of a uint16 image. */
typedef struct {
    bool squared;
    double low, high; /* strengths */
} gp_ridges_args;

/* OpenCV's tangents of 22.5 and 67.5 degrees, which part the four directions. */
#define GP_TAN_LEVEL (13573.0F / 32768)
#define GP_TAN_STEEP (2 + GP_TAN_LEVEL)

/* The largest float strength that is not over `threshold`. */
GP_INLINE float gp_whole_threshold(double threshold) {
    return (float)floor(GP_MIN(threshold, 0x1p24));
}

typedef struct {
    gp_view in, dy, out; /* with `dy`, `in` is dx */
    gp_ridges_args args;
} gp_ridges_kernel_args;

typedef struct {
    gp_view in, out;
    void *scratch;
} gp_hysteresis_kernel_args;

/* Each thread has eight columns, and each warp GP_RIDGES_ROWS of a tile. */
enum {
    GP_RIDGES_THREADS = 128,
    GP_RIDGES_ROWS = 16,
    GP_RIDGES_WIDTH = 32 * 8,
    GP_RIDGES_HEIGHT = GP_RIDGES_THREADS / 32 * GP_RIDGES_ROWS
};

/* A thread has this many rows in the flood, and in the other rounds. */
enum { GP_HYSTERESIS_THREADS = 128, GP_HYSTERESIS_FLOOD_ROWS = 16, GP_HYSTERESIS_ROWS = 4 };

/* A CPU thread's scratch is so many rows of floats, of which a row of doubles takes two. */
enum { GP_RIDGES_SCRATCH_ROWS = 13, GP_RIDGES_MARGIN = 16 };

GP_INLINE size_t gp_ridges_row_floats(int width) {
    return 32 * (size_t)gp_ridge_words(width) + 2 * GP_RIDGES_MARGIN;
}

GP_ISA_DECLARE(gp_rows_fn, gp_ridges_rows);
GP_ISA_DECLARE(gp_whole_fn, gp_hysteresis_whole);
extern const gp_op gp_op_ridges, gp_op_hysteresis;

#endif
