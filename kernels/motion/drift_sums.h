/* The sums of `drift`, in one order for both back ends. */
#ifndef GP_KERNELS_DRIFT_SUMS_H
#define GP_KERNELS_DRIFT_SUMS_H

#include "kernels/motion/drift_search.h"

/* GP_EACH_COLUMN runs its statements for each `x` below `width`, with `lane` set to
 * x % GP_DRIFT_LANES. The GPU has a thread for each lane, and the CPU vectors. */
#ifdef __cplusplus
#include "kernels/common/device.cuh"
#define GP_DRIFT_SUM GP_DEVICE
#define GP_EACH_COLUMN(width, ...)                                                                 \
    for (int lane = threadIdx.x, x = lane, x_end = (width); x < x_end; x += GP_DRIFT_LANES) {      \
        __VA_ARGS__;                                                                               \
    }
#else
/* Whole rounds of lanes come first, so that the compiler knows how long their loop is. */
#define GP_DRIFT_SUM GP_INLINE
#define GP_EACH_LANE(count, ...)                                                                   \
    _Pragma("omp simd") for (int lane = 0; lane < (count); lane++) {                               \
        int x = round_start + lane;                                                                \
        __VA_ARGS__;                                                                               \
    }
#define GP_EACH_COLUMN(width, ...)                                                                 \
    do {                                                                                           \
        int round_start = 0, x_end = (width);                                                      \
        for (; round_start + GP_DRIFT_LANES <= x_end; round_start += GP_DRIFT_LANES)               \
            GP_EACH_LANE(GP_DRIFT_LANES, __VA_ARGS__)                                              \
        GP_EACH_LANE(x_end - round_start, __VA_ARGS__)                                             \
    } while (0)
#endif

typedef struct {
    float at[GP_DRIFT_MOST_SUMS][GP_DRIFT_LANES];
    double total[GP_DRIFT_LANES];
    int32_t whole[GP_DRIFT_LANES]; /* a count, or a position */
} gp_drift_lanes;

GP_DRIFT_SUM void gp_drift_sum_levels(const gp_view *in, const void *samples, gp_dtype dtype,
                                      int first, int end, gp_drift_lanes *lanes) {
    float *low = lanes->at[GP_DRIFT_LOW], *high = lanes->at[GP_DRIFT_HIGH];
    GP_EACH_COLUMN(GP_DRIFT_LANES, low[x] = INFINITY; high[x] = -INFINITY);
    for (int i = first; i < end; i++) {
        const void *row = gp_drift_row_of(in, samples, i / in->height, i % in->height);
        GP_EACH_COLUMN(in->width, {
            float sample = gp_sample_float(row, dtype, x);
            bool counts = gp_drift_counts(sample, dtype);
            float below = counts ? sample : INFINITY, above = counts ? sample : -INFINITY;
            low[lane] = GP_MIN(below, low[lane]);
            high[lane] = GP_MAX(above, high[lane]);
            lanes->total[lane] += gp_drift_sample(row, dtype, x, 0);
            lanes->whole[lane] += counts;
        });
    }
}

GP_DRIFT_SUM void gp_drift_seek_peak(const gp_drift_work *work, int place, int first, int end,
                                     gp_drift_lanes *lanes) {
    const gp_drift_axis *axes = work->args.axes;
    int width = axes[2].period, reach = axes[2].reach;
    float *best = lanes->at[GP_DRIFT_HIGH];
    GP_EACH_COLUMN(GP_DRIFT_LANES, best[x] = -INFINITY);
    for (int i = first; i < end; i++) {
        int z = gp_drift_offset(&axes[0], i / axes[1].period);
        int y = gp_drift_offset(&axes[1], i % axes[1].period);
        if (GP_MAX(z, -z) > axes[0].reach || GP_MAX(y, -y) > axes[1].reach)
            continue;
        const float *row = gp_drift_image_row(work, place, i);
        GP_EACH_COLUMN(width, {
            bool wraps = 2 * x > width;
            float height = wraps ? -row[x] : row[x];
            bool better = ((wraps ? width - x : x) <= reach) & (height > best[lane]);
            best[lane] = better ? height : best[lane];
            lanes->whole[lane] = better ? i * width + x : lanes->whole[lane];
        });
    }
}

/* The correlation's first and second derivatives at 0, negated. */
GP_DRIFT_SUM void gp_drift_sum_slopes(const gp_drift_work *work, int place, int first, int end,
                                      gp_drift_lanes *lanes) {
    for (int i = first; i < end; i++) {
        gp_drift_line line = gp_drift_line_at(work, place, i);
        GP_EACH_COLUMN(gp_drift_line_bins(&work->args), {
            gp_complex cross = gp_drift_cross(&line, x, lane, GP_DRIFT_FOURTH_ROOT);
            float kz = line.kz, ky = line.ky[x], kx = line.kx[lane];
            lanes->at[GP_DRIFT_Z][lane] += kz * cross.im;
            lanes->at[GP_DRIFT_Y][lane] += ky * cross.im;
            lanes->at[GP_DRIFT_X][lane] += kx * cross.im;
            lanes->at[GP_DRIFT_ZZ][lane] += kz * (kz * cross.re);
            lanes->at[GP_DRIFT_YY][lane] += ky * (ky * cross.re);
            lanes->at[GP_DRIFT_XX][lane] += kx * (kx * cross.re);
            lanes->at[GP_DRIFT_ZY][lane] += kz * (ky * cross.re);
            lanes->at[GP_DRIFT_ZX][lane] += kz * (kx * cross.re);
            lanes->at[GP_DRIFT_YX][lane] += ky * (kx * cross.re);
        });
    }
}

/* Over the overlap at the nearest whole shift. */
GP_DRIFT_SUM void gp_drift_sum_products(const gp_view *in, const gp_drift_search *search,
                                        gp_dtype dtype, int first, int end, gp_drift_lanes *lanes) {
    gp_drift_frame one = search->frames[GP_DRIFT_REFERENCE], other = search->frames[GP_DRIFT_MOVED];
    int dz = gp_drift_whole_shift(search, 0), dy = gp_drift_whole_shift(search, 1);
    int dx = gp_drift_whole_shift(search, 2), one_x = GP_MAX(dx, 0), other_x = GP_MAX(-dx, 0);
    for (int i = first; i < end; i++) {
        int z = i / in->height, y = i % in->height;
        if (z < dz || z - dz >= in->depth || y < dy || y - dy >= in->height)
            continue;
        const void *one_row = gp_drift_row_of(in, one.samples, z, y);
        const void *other_row = gp_drift_row_of(in, other.samples, z - dz, y - dy);
        GP_EACH_COLUMN(in->width - one_x - other_x, {
            float a = gp_drift_sample(one_row, dtype, one_x + x, one.levels.mean);
            float b = gp_drift_sample(other_row, dtype, other_x + x, other.levels.mean);
            a = gp_drift_centred(a, one.levels);
            b = gp_drift_centred(b, other.levels);
            lanes->at[GP_DRIFT_A][lane] += a;
            lanes->at[GP_DRIFT_B][lane] += b;
            lanes->at[GP_DRIFT_AA][lane] += a * a;
            lanes->at[GP_DRIFT_BB][lane] += b * b;
            lanes->at[GP_DRIFT_AB][lane] += a * b;
        });
    }
}

GP_DRIFT_SUM void gp_drift_sum_frames(const gp_drift_work *work, int item, int place,
                                      gp_dtype dtype, int first, int end, gp_drift_lanes *lanes) {
    const gp_view *in = &work->in[0];
    if (work->stage == GP_DRIFT_LEVELS)
        gp_drift_sum_levels(in, gp_view_reached(in, item, 0), dtype, first, end, lanes);
    else
        gp_drift_sum_products(in, &work->searches[place], dtype, first, end, lanes);
}

GP_DRIFT_SUM void gp_drift_sum_part(const gp_drift_work *work, int item, int place, int part,
                                    gp_drift_lanes *lanes) {
    gp_drift_parts parts = gp_drift_parts_of(&work->args, work->stage);
    int first = part * parts.rows_per_part, end = GP_MIN(first + parts.rows_per_part, parts.rows);
    for (int i = 0; i < GP_DRIFT_MOST_SUMS; i++)
        GP_EACH_COLUMN(GP_DRIFT_LANES, lanes->at[i][x] = 0);
    GP_EACH_COLUMN(GP_DRIFT_LANES, lanes->total[x] = 0; lanes->whole[x] = 0);
    if (work->stage == GP_DRIFT_PEAK)
        gp_drift_seek_peak(work, place, first, end, lanes);
    else if (work->stage == GP_DRIFT_SLOPES)
        gp_drift_sum_slopes(work, place, first, end, lanes);
    else if (work->in[0].dtype == GP_U8)
        gp_drift_sum_frames(work, item, place, GP_U8, first, end, lanes);
    else if (work->in[0].dtype == GP_U16)
        gp_drift_sum_frames(work, item, place, GP_U16, first, end, lanes);
    else
        gp_drift_sum_frames(work, item, place, GP_F32, first, end, lanes);
}

/* On one thread, once all lanes are done. */
GP_INLINE void gp_drift_finish_part(const gp_drift_work *work, int place, int part,
                                    const gp_drift_lanes *lanes) {
    gp_drift_sums sums = {{0}};
    if (work->stage == GP_DRIFT_LEVELS || work->stage == GP_DRIFT_PEAK) {
        for (int lane = 0; lane < GP_DRIFT_LANES; lane++) {
            gp_drift_sums next = {{lanes->at[GP_DRIFT_LOW][lane], lanes->at[GP_DRIFT_HIGH][lane],
                                   lanes->total[lane], (double)lanes->whole[lane]}};
            if (lane == 0)
                sums = next;
            else
                gp_drift_merge(work->stage, &sums, &next);
        }
    } else {
        for (int i = 0; i < GP_DRIFT_MOST_SUMS; i++) {
            double total = 0;
            for (int lane = 0; lane < GP_DRIFT_LANES; lane++)
                total += lanes->at[i][lane];
            sums.at[i] = total;
        }
    }
    work->sums[(int64_t)place * work->most_parts + part] = sums;
}

#endif
