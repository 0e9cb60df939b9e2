/* What one thread concludes from a frame's sums after each stage of `drift`. */
#ifndef GP_KERNELS_DRIFT_SEARCH_H
#define GP_KERNELS_DRIFT_SEARCH_H

#include "kernels/motion/drift_samples.h"
#include "kernels/motion/drift_sequence.h"

/* What gp_drift_sums holds: of the levels and the peak; of the slopes; of the two frames. */
enum { GP_DRIFT_LOW, GP_DRIFT_HIGH, GP_DRIFT_TOTAL, GP_DRIFT_WHOLE };
enum {
    GP_DRIFT_Z,
    GP_DRIFT_Y,
    GP_DRIFT_X,
    GP_DRIFT_ZZ,
    GP_DRIFT_YY,
    GP_DRIFT_XX,
    GP_DRIFT_ZY,
    GP_DRIFT_ZX,
    GP_DRIFT_YX
};
enum { GP_DRIFT_A, GP_DRIFT_B, GP_DRIFT_AA, GP_DRIFT_BB, GP_DRIFT_AB };

GP_INLINE void gp_drift_merge(gp_drift_stage stage, gp_drift_sums *sums,
                              const gp_drift_sums *next) {
    double *to = sums->at;
    const double *from = next->at;
    if (stage == GP_DRIFT_PEAK) {
        if (from[GP_DRIFT_HIGH] > to[GP_DRIFT_HIGH])
            *sums = *next;
    } else if (stage == GP_DRIFT_LEVELS) {
        to[GP_DRIFT_LOW] = GP_MIN(from[GP_DRIFT_LOW], to[GP_DRIFT_LOW]);
        to[GP_DRIFT_HIGH] = GP_MAX(from[GP_DRIFT_HIGH], to[GP_DRIFT_HIGH]);
        to[GP_DRIFT_TOTAL] += from[GP_DRIFT_TOTAL];
        to[GP_DRIFT_WHOLE] += from[GP_DRIFT_WHOLE];
    } else {
        for (int i = 0; i < GP_DRIFT_MOST_SUMS; i++)
            to[i] += from[i];
    }
}

/* NaN becomes `low`. */
GP_INLINE double gp_drift_held(double value, double low, double high) {
    return value > low ? GP_MIN(value, high) : low;
}

GP_INLINE int gp_drift_whole_shift(const gp_drift_search *search, int axis) {
    return (int)rint(search->shift[axis]);
}

GP_INLINE gp_drift_levels gp_drift_levels_of(const double *sums) {
    gp_drift_levels levels = {0, 0};
    if (sums[GP_DRIFT_HIGH] > sums[GP_DRIFT_LOW]) {
        levels.mean = (float)(sums[GP_DRIFT_TOTAL] / sums[GP_DRIFT_WHOLE]);
        levels.scale = (float)GP_MIN(1 / (sums[GP_DRIFT_HIGH] - sums[GP_DRIFT_LOW]), FLT_MAX);
    }
    return levels;
}

/* --- Aiming the next pass */

/* Cubic interpolation, smoothed to a variance of 1/2. At every fraction the weights have the same
 * moments up to the third, so that they move coarse and fine detail alike. */
GP_INLINE void gp_drift_set_weights(float *weights, double r) {
    weights[0] = (float)((1 - r) / 4 - r * (r - 1) * (r - 2) / 6);
    weights[1] = (float)((3 * r - 2) / 4 + (r + 1) * (r - 1) * (r - 2) / 2);
    weights[2] = (float)((1 - 3 * r) / 4 - (r + 1) * r * (r - 2) / 2);
    weights[3] = (float)(r / 4 + (r + 1) * r * (r - 1) / 6);
}

GP_INLINE void gp_drift_aim(const gp_drift_args *args, gp_drift_search *search) {
    const double tapered_share = 0.2; /* at each end of the overlap */
    for (int side = 0; side < 2; side++)
        for (int axis = 0; axis < 3; axis++) {
            gp_drift_taps *taps = &search->taps[side][axis];
            double shift = search->shift[axis], from = side == GP_DRIFT_MOVED ? -shift : 0;
            double whole = floor(from), fraction = from - whole;
            gp_drift_set_weights(taps->weights, fraction);
            taps->first = (int32_t)whole - (axis > 0);
            if (axis == 0) {
                taps->weights[0] = (float)(1 - fraction);
                taps->weights[1] = (float)fraction;
            }
            double overlap = args->axes[axis].size - fabs(shift), low = GP_MAX(shift, 0) - 0.5;
            taps->low = (float)low;
            taps->high = (float)(low + overlap);
            taps->slope = (float)(1 / (tapered_share * overlap));
        }
}

GP_INLINE void gp_drift_start(const gp_drift_work *work, int item, gp_drift_search *search) {
    search->frames[GP_DRIFT_MOVED] = gp_drift_frame_of(work->in, item);
    search->frames[GP_DRIFT_REFERENCE] =
        work->inputs == 4 ? gp_drift_frame_of(work->in + 2, item)
                          : *(const gp_drift_frame *)gp_view_reached(&work->in[2], item, 0);
    search->has_pair = search->frames[0].samples && search->frames[1].samples;
    search->goes_on = search->has_pair;
    for (int axis = 0; axis < 3; axis++)
        search->shift[axis] = search->last_step[axis] = search->last_move[axis] = 0;
}

/* --- The first estimate */

GP_INLINE double gp_drift_height(const gp_drift_work *work, int place, const int *offset) {
    const gp_drift_axis *axes = work->args.axes;
    int z = (offset[0] + 2 * axes[0].period) % axes[0].period;
    int y = (offset[1] + 2 * axes[1].period) % axes[1].period;
    int x = (offset[2] + 2 * axes[2].period) % axes[2].period;
    float height = gp_drift_image_row(work, place, (int64_t)z * axes[1].period + y)[x];
    return x == offset[2] ? height : -height;
}

/* The top of a parabola through the peak and its neighbours, along each axis. */
GP_INLINE void gp_drift_take_peak(const gp_drift_work *work, int place, int position) {
    const gp_drift_axis *axes = work->args.axes;
    int row = position / axes[2].period;
    int peak[] = {gp_drift_offset(&axes[0], row / axes[1].period),
                  gp_drift_offset(&axes[1], row % axes[1].period),
                  gp_drift_offset(&axes[2], position % axes[2].period)};
    double top = gp_drift_height(work, place, peak);
    for (int axis = 0; axis < 3; axis++) {
        int beside[] = {peak[0], peak[1], peak[2]};
        beside[axis] = peak[axis] - 1;
        double before = gp_drift_height(work, place, beside);
        beside[axis] = peak[axis] + 1;
        double after = gp_drift_height(work, place, beside), bend = 2 * top - before - after;
        double fraction = bend > 0 ? gp_drift_held((after - before) / (2 * bend), -0.5, 0.5) : 0;
        work->searches[place].shift[axis] = gp_drift_held((peak[axis] + fraction) * axes[axis].step,
                                                          -axes[axis].limit, axes[axis].limit);
    }
}

/* --- Refining it */

/* Returns false where the correlation has no top. The damping holds still an axis along which
 * there is nothing to see. */
GP_INLINE bool gp_drift_newton_step(const double *sums, double *step) {
    double damping = 1e-4 * (sums[GP_DRIFT_ZZ] + sums[GP_DRIFT_YY] + sums[GP_DRIFT_XX]);
    double zz = sums[GP_DRIFT_ZZ] + damping, zy = sums[GP_DRIFT_ZY], zx = sums[GP_DRIFT_ZX];
    if (!(zz > 0))
        return false;
    double yy = sums[GP_DRIFT_YY] + damping - zy * zy / zz, yx = sums[GP_DRIFT_YX] - zy * zx / zz;
    if (!(yy > 0))
        return false;
    double xx = sums[GP_DRIFT_XX] + damping - zx * zx / zz - yx * yx / yy;
    if (!(xx > 0))
        return false;
    double z = -sums[GP_DRIFT_Z], y = -sums[GP_DRIFT_Y] - zy / zz * z;
    step[2] = (-sums[GP_DRIFT_X] - zx / zz * z - yx / yy * y) / xx;
    step[1] = (y - yx * step[2]) / yy;
    step[0] = (z - zy * step[1] - zx * step[2]) / zz;
    return true;
}

/* The tapers move with the estimate, so a step falls short, and along a few slices by most of the
 * way. How much the last move shrank the step tells by how much. */
GP_INLINE void gp_drift_refine(const gp_drift_args *args, const double *sums,
                               gp_drift_search *search) {
    double step[3];
    search->goes_on = false;
    if (!gp_drift_newton_step(sums, step))
        return;
    for (int axis = 0; axis < 3; axis++) {
        const gp_drift_axis *along = &args->axes[axis];
        double last_move = search->last_move[axis], from = search->shift[axis], share = 1;
        if (fabs(last_move) > along->settled)
            share = gp_drift_held((search->last_step[axis] - step[axis]) / last_move, 0.15, 1);
        double move = gp_drift_held(step[axis] / share, -along->step, along->step);
        search->shift[axis] = gp_drift_held(from + move, -along->limit, along->limit);
        search->last_step[axis] = step[axis];
        search->last_move[axis] = search->shift[axis] - from;
        search->goes_on |= fabs(search->last_move[axis]) > along->settled;
    }
}

/* --- The result */

/* 0 where either frame is constant over the overlap, as far as sums of floats can tell. */
GP_INLINE double gp_drift_pearson(const gp_drift_args *args, const gp_drift_search *search,
                                  const double *sums) {
    double count = 1;
    for (int axis = 0; axis < 3; axis++)
        count *= args->axes[axis].size - fabs((double)gp_drift_whole_shift(search, axis));
    double aa = sums[GP_DRIFT_AA] - sums[GP_DRIFT_A] * sums[GP_DRIFT_A] / count;
    double bb = sums[GP_DRIFT_BB] - sums[GP_DRIFT_B] * sums[GP_DRIFT_B] / count;
    double ab = sums[GP_DRIFT_AB] - sums[GP_DRIFT_A] * sums[GP_DRIFT_B] / count;
    if (!(aa > 1e-4 * sums[GP_DRIFT_AA] && bb > 1e-4 * sums[GP_DRIFT_BB]))
        return 0;
    return gp_drift_held(ab / sqrt(aa * bb), -1, 1) + 0.0; /* the sum turns -0 into 0 */
}

/* The first frame that is not blank has no reference, and is its own. */
GP_INLINE void gp_drift_report(const gp_drift_work *work, int item, const gp_drift_search *search,
                               const double *sums) {
    gp_drift_row *row = (gp_drift_row *)gp_view_reached(&work->out, item, 0);
    for (int axis = 0; axis < 3; axis++)
        row->ticks[axis] = rint(search->shift[axis] * GP_DRIFT_TICKS) + 0.0;
    row->t = work->items.at[item].t;
    row->blank =
        !search->frames[GP_DRIFT_MOVED].samples || (work->inputs == 4 && !search->has_pair);
    row->correlation = search->has_pair ? gp_drift_pearson(&work->args, search, sums) : !row->blank;
}

/* Whether the stage has anything to sum for a frame. */
GP_INLINE bool gp_drift_is_wanted(const gp_drift_work *work, int place) {
    if (work->stage == GP_DRIFT_LEVELS || work->stage == GP_DRIFT_START)
        return work->stage == GP_DRIFT_LEVELS;
    const gp_drift_search *search = &work->searches[place];
    return work->stage == GP_DRIFT_PEARSON ? search->has_pair : search->goes_on;
}

/* Returns whether the frame wants another pass. */
GP_INLINE bool gp_drift_conclude(const gp_drift_work *work, int item, int place) {
    gp_drift_sums sums = {{0}};
    bool summed = gp_drift_is_wanted(work, place);
    if (summed) {
        const gp_drift_sums *parts = work->sums + (int64_t)place * work->most_parts;
        int count = gp_drift_parts_of(&work->args, work->stage).count;
        sums = parts[0];
        for (int part = 1; part < count; part++)
            gp_drift_merge(work->stage, &sums, &parts[part]);
    }
    gp_drift_search *search = &work->searches[place];
    switch (work->stage) {
    case GP_DRIFT_LEVELS:
        *(gp_drift_levels *)gp_view_reached(&work->out, item, 0) = gp_drift_levels_of(sums.at);
        return false;
    case GP_DRIFT_START:
        gp_drift_start(work, item, search);
        break;
    case GP_DRIFT_PEAK:
        if (summed)
            gp_drift_take_peak(work, place, (int)sums.at[GP_DRIFT_WHOLE]);
        break;
    case GP_DRIFT_SLOPES:
        if (summed)
            gp_drift_refine(&work->args, sums.at, search);
        break;
    case GP_DRIFT_PEARSON:
        gp_drift_report(work, item, search, sums.at);
        return false;
    }
    if (search->goes_on)
        gp_drift_aim(&work->args, search);
    return search->goes_on;
}

#endif
