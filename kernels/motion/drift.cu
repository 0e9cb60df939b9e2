#include "kernels/common/device.cuh"
#include "kernels/motion/drift_sums.h"

/* A frame's place in the work is its item. */
GP_DEVICE bool is_wanted(const gp_drift_work &a, int item) {
    return item < *a.items.count && gp_drift_is_wanted(&a, item);
}

/* A block has one part. Until the barrier, each thread touches only its own lane. */
GP_KERNEL(drift_sum, gp_drift_work, GP_DRIFT_LANES) {
    __shared__ gp_drift_lanes lanes;
    int item = blockIdx.y;
    if (!is_wanted(a, item))
        return;
    gp_drift_sum_part(&a, item, item, blockIdx.x, &lanes);
    __syncthreads();
    if (threadIdx.x == 0)
        gp_drift_finish_part(&a, item, blockIdx.x, &lanes);
}

/* A thread has one frame. `pass` is the one that comes next. */
GP_KERNEL(drift_conclude, gp_drift_work, GP_DRIFT_LANES) {
    int item = blockIdx.x * GP_DRIFT_LANES + threadIdx.x;
    if (item < *a.items.count && gp_drift_conclude(&a, item, item))
        atomicMax(&a.counts[a.pass], item + 1);
}

GP_DEVICE float resampled(const gp_drift_work &a, const gp_drift_search &search, int z, int y,
                          int x) {
    const gp_drift_taps *taps = search.taps[a.side];
    gp_drift_levels levels = search.frames[a.side].levels;
    const void *rows[2 * GP_DRIFT_TAPS];
    gp_drift_find_rows(&a, &search, z, y, rows);
    float columns[GP_DRIFT_TAPS];
#pragma unroll
    for (int i = 0; i < GP_DRIFT_TAPS; i++) {
        int from = x * a.args.axes[2].step + taps[2].first + i;
        from = GP_MIN(GP_MAX(from, 0), a.in[0].width - 1);
        columns[i] = gp_drift_along_y(rows, a.in[0].dtype, taps[1].weights, levels.mean, from);
        if (taps[0].weights[1] != 0)
            columns[i] = gp_drift_along_z(taps[0].weights, columns[i],
                                          gp_drift_along_y(rows + GP_DRIFT_TAPS, a.in[0].dtype,
                                                           taps[1].weights, levels.mean, from));
    }
    return gp_drift_centred(
        gp_drift_weigh(taps[2].weights, columns[0], columns[1], columns[2], columns[3]), levels);
}

/* A thread has one sample. A frame that is done gets zeros, as its transform may still be made. */
GP_KERNEL(drift_resample, gp_drift_work, GP_DRIFT_THREADS) {
    const gp_drift_axis *axes = a.args.axes;
    int item = blockIdx.y, index = blockIdx.x * GP_DRIFT_THREADS + threadIdx.x;
    int row = index / axes[2].period, x = index % axes[2].period;
    int z = row / axes[1].period, y = row % axes[1].period;
    if (item >= a.counts[a.pass] || z >= axes[0].period)
        return;
    const gp_drift_search &search = a.searches[item];
    float sample = 0;
    if (search.goes_on) {
        const gp_drift_taps *taps = search.taps[a.side];
        float outer = gp_drift_taper(&taps[0], z) * gp_drift_taper(&taps[1], y * axes[1].step);
        float inner = gp_drift_taper(&taps[2], x * axes[2].step);
        if (outer != 0 && inner != 0)
            sample = resampled(a, search, z, y, x) * (outer * inner);
    }
    gp_drift_image_row(&a, item, row)[x] = sample;
}

/* A block has one line. */
GP_KERNEL(drift_cross, gp_drift_work, GP_DRIFT_THREADS) {
    if (!is_wanted(a, blockIdx.y))
        return;
    gp_drift_line line = gp_drift_line_at(&a, blockIdx.y, blockIdx.x);
    for (int bin = threadIdx.x; bin < gp_drift_line_bins(&a.args); bin += GP_DRIFT_THREADS)
        line.moved[bin] = gp_drift_cross(&line, bin, bin % GP_DRIFT_LANES, GP_DRIFT_SQUARE_ROOT);
}

GP_KERNEL(drift_choose, gp_drift_sequence, 1) {
    gp_drift_choose(&a);
}

/* A thread moves the same 16 bytes out of the held frame and into it. */
GP_KERNEL(drift_hold, gp_drift_sequence, GP_DRIFT_THREADS) {
    typedef gp_pack<uint32_t, 4> pack;
    const gp_drift_holder *holder = (const gp_drift_holder *)a.state;
    pack *held = (pack *)((char *)a.state + GP_DRIFT_HEADER_BYTES);
    int64_t index = (int64_t)blockIdx.x * GP_DRIFT_THREADS + threadIdx.x;
    if (index >= a.in[0].plane_bytes * a.in[0].depth / (int64_t)sizeof(pack))
        return;
    if (holder->copy_to)
        ((pack *)holder->copy_to)[index] = held[index];
    if (holder->copy_from)
        held[index] = ((const pack *)holder->copy_from)[index];
}

GP_KERNEL(drift_rows, gp_drift_sequence, 1) {
    gp_drift_make_rows(&a);
}
