/* The operations of `drift`. An item is a frame: a plane, or a volume. Axes are z, y and x.
 *
 * A frame and its reference are smoothed, thinned out and tapered. The peak of their correlation,
 * with the spectrum partly whitened, is a first estimate. Each further pass resamples the frame at
 * the estimate, tapers both to their overlap, and takes a Newton step towards the peak. The tapers
 * and the aliases of the two then agree, so that neither pulls the result towards 0. */
#ifndef GP_KERNELS_DRIFT_H
#define GP_KERNELS_DRIFT_H

#include "kernels/fourier/fourier.h"

enum {
    GP_DRIFT_LANES = 32, /* of a sum */
    GP_DRIFT_MOST_SUMS = 9,
    GP_DRIFT_MOST_PASSES = 8,
    GP_DRIFT_TAPS = 4,
    GP_DRIFT_TICKS = 1000, /* to a pixel; shifts are whole ticks, which add up exactly */
    GP_DRIFT_THREADS = 256
};

typedef struct {
    int32_t size;
    int32_t step;   /* between the samples that are transformed: 1 or 2 */
    int32_t period; /* how many of those, with padding */
    int32_t reach;  /* of the search for the peak, in steps */
    int32_t filter; /* where the axis starts in gp_drift_work's `frequencies` and `gains` */
    double limit;   /* of a shift, in pixels */
    double settled; /* a shorter move needs no further pass */
} gp_drift_axis;

typedef struct {
    gp_fourier plan;
    gp_drift_axis axes[3];
    int32_t filter_count;
    int32_t passes;   /* the most, after the first estimate */
    bool to_previous; /* otherwise to the first frame, or to another image */
} gp_drift_args;

/* `max_shift` may be infinite. Returns false if the frames are too large to transform. */
bool gp_drift_plan(gp_drift_args *args, const int32_t size[3], const double max_shift[3]);

/* The constants of gp_op_drift_search. */
size_t gp_drift_constant_bytes(const gp_drift_args *args);
void gp_drift_fill_constants(const gp_drift_args *args, void *constants);

/* Of a frame's finite samples. */
typedef struct {
    float mean;
    float scale; /* 1 over their range; 0 for a blank frame */
} gp_drift_levels;

typedef struct {
    const void *samples; /* in the back end's memory; NULL for no frame */
    gp_drift_levels levels;
} gp_drift_frame;

typedef struct {
    double ticks[3];
    double correlation;
    int32_t t;
    int32_t blank;
} gp_drift_row;

/* Frames to their gp_drift_levels. */
extern const gp_op gp_op_drift_levels;

/* Frames and their levels to the gp_drift_frame that is the reference of each. That points into the
 * frames, the step's state or its output, so its reader takes the frames as an input too. With
 * `to_previous`, an output has room for a frame from GP_DRIFT_HEADER_BYTES on. */
extern const gp_op gp_op_drift_choose;
enum { GP_DRIFT_HEADER_BYTES = 256 };

/* Frames, their levels, and either the chosen references or another image and its levels, to a
 * gp_drift_row with the move of each frame onto its own reference. */
extern const gp_op gp_op_drift_search;

/* Those rows to the table's, with the moves added up or carried over. Finds the blank frames. Its
 * state is three doubles. */
extern const gp_op gp_op_drift_rows;

/* --- What the back ends share of their work. */

/* How one image is resampled and tapered along an axis. */
typedef struct {
    int32_t first; /* output i takes the samples from i * step + first on */
    float weights[GP_DRIFT_TAPS];
    float low, high, slope; /* the taper rises from `low` and falls to `high` */
} gp_drift_taps;

enum { GP_DRIFT_REFERENCE, GP_DRIFT_MOVED };

typedef struct {
    gp_drift_frame frames[2];
    gp_drift_taps taps[2][3];
    double shift[3];
    double last_step[3], last_move[3]; /* what Newton's rule said, and what was done */
    bool has_pair, goes_on;
} gp_drift_search;

typedef struct {
    double at[GP_DRIFT_MOST_SUMS];
} gp_drift_sums;

/* What a stage sums over a frame, and then concludes. GP_DRIFT_START sums nothing. */
typedef enum {
    GP_DRIFT_LEVELS,
    GP_DRIFT_START,
    GP_DRIFT_PEAK,
    GP_DRIFT_SLOPES,
    GP_DRIFT_PEARSON
} gp_drift_stage;

/* The arrays have a place for each frame that is worked on at once. */
typedef struct {
    gp_drift_args args;
    gp_items items;
    gp_view in[4], out;
    int inputs;
    const gp_complex *table;
    const float *frequencies, *gains; /* in radians a pixel; of the low-pass filter */
    int32_t *counts;                  /* by pass: up to which place the searches go on */
    gp_drift_search *searches;
    gp_drift_sums *sums; /* `most_parts` for each place */
    int32_t most_parts;
    gp_view images, spectra[2];

    gp_drift_stage stage;
    int32_t pass, side;
} gp_drift_work;

/* Lays out the work of gp_op_drift_levels or gp_op_drift_search in `memory`, which may be NULL, and
 * returns its bytes. */
size_t gp_drift_lay_out(gp_drift_work *work, const gp_call *call, int places, void *memory);

/* On the CPU, a frame whose work is this small stays with one thread, in its scratch. */
enum { GP_DRIFT_CACHED_BYTES = 3 << 19 };

/* The state of gp_op_drift_choose, which a frame follows from GP_DRIFT_HEADER_BYTES on. */
typedef struct {
    gp_drift_frame held;
    void *copy_to;         /* where this launch needs the held frame, or NULL */
    const void *copy_from; /* what is to be held after it, or NULL */
} gp_drift_holder;

typedef struct {
    gp_items items;
    gp_view in[2], out;
    void *state;
    uint64_t *findings;
    bool to_previous;
} gp_drift_sequence;

GP_ISA_DECLARE(gp_whole_fn, gp_drift_levels_whole);
GP_ISA_DECLARE(gp_whole_fn, gp_drift_search_whole);

#endif
