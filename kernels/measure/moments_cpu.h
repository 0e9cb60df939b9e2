/* Gathering moments from neighbouring samples, and sharing that work between threads. */
#ifndef GP_KERNELS_MOMENTS_CPU_H
#define GP_KERNELS_MOMENTS_CPU_H

#include "kernels/common/op.h"
#include "kernels/measure/moments_simd.h"

/* Into how many parts to cut each of `items` pieces of work of that many samples. */
static inline int64_t gp_parts_for(const gp_cpu *cpu, int64_t items, int64_t samples) {
    int64_t threads = gp_cpu_threads(cpu);
    int64_t wanted = threads > 1 ? GP_CEIL_DIV(2 * threads, GP_MAX(items, 1)) : 1;
    return GP_MAX(1, GP_MIN(wanted, samples >> 15));
}

/* Visits one of `parts` equal shares of the samples in an item's planes, in spans that are well
 * within a 32-bit count. Stops early if the run is cancelled. */
GP_INLINE void gp_each_span(const gp_view *in, int item, int64_t part, int64_t parts,
                            const gp_cpu *cpu,
                            void (*visit)(void *context, const void *samples, int64_t count),
                            void *context) {
    enum { MOST_AT_ONCE = 1 << 24 };
    int64_t samples = (int64_t)in->width * in->height, planes = 0;
    while (planes < in->span && gp_view_entry(in, item, (int)planes) >= 0)
        planes++;
    int64_t all = planes * samples, end = all * (part + 1) / parts;
    for (int64_t at = all * part / parts, count; at < end && !gp_cpu_cancelled(cpu); at += count) {
        int64_t first = at % samples;
        count = GP_MIN(GP_MIN(end - at, samples - first), MOST_AT_ONCE);
        const char *plane = gp_view_reached(in, item, (int)(at / samples));
        visit(context, plane + first * gp_dtype_bytes(in->dtype), count);
    }
}

/* Adds one thread's totals to those that all threads share. */
static inline void gp_totals_merge(uint64_t *sums, const uint64_t *own_sums, int sum_count,
                                   uint32_t *maxima, const uint32_t *own_maxima, int maxima_count) {
    for (int i = 0; i < sum_count; i++)
        if (own_sums[i])
            __atomic_fetch_add(&sums[i], own_sums[i], __ATOMIC_RELAXED);
    for (int i = 0; i < maxima_count; i++) {
        uint32_t seen = __atomic_load_n(&maxima[i], __ATOMIC_RELAXED);
        while (seen < own_maxima[i] &&
               !__atomic_compare_exchange_n(&maxima[i], &seen, own_maxima[i], true,
                                            __ATOMIC_RELAXED, __ATOMIC_RELAXED))
            continue;
    }
}

/* The extremes of narrow samples, found in lanes of their own width. */
#define GP_DEFINE_EXTREMES(name, type)                                                             \
    static inline void name(const type *samples, int64_t count, uint32_t *maxima) {                \
        type least = (type)-1, greatest = 0;                                                       \
        for (int64_t i = 0; i < count; i++) {                                                      \
            least = GP_MIN(least, samples[i]);                                                     \
            greatest = GP_MAX(greatest, samples[i]);                                               \
        }                                                                                          \
        maxima[GP_LEAST] = GP_MAX(maxima[GP_LEAST], ~(uint32_t)least);                             \
        maxima[GP_GREATEST] = GP_MAX(maxima[GP_GREATEST], (uint32_t)greatest);                     \
    }
GP_DEFINE_EXTREMES(gp_extremes_u8, uint8_t)
GP_DEFINE_EXTREMES(gp_extremes_u16, uint16_t)

typedef struct {
    uint64_t *sums;
    uint32_t *maxima;
    uint32_t limit;
    double scale;
} gp_gathering;

GP_INLINE void gp_gather_partial(const gp_partial *partial, gp_dtype dtype, gp_sweep sweep,
                                 gp_gathering to) {
    uint64_t limbs[GP_WIDE_SUMS] = {0};
    gp_partial_limbs(partial, dtype, limbs);
    for (int i = 0; sweep & GP_SWEEP_SUMS && i < gp_moment_sums(dtype); i++)
        to.sums[i] += limbs[i];
    to.maxima[GP_LEAST] = GP_MAX(to.maxima[GP_LEAST], partial->least);
    to.maxima[GP_GREATEST] = GP_MAX(to.maxima[GP_GREATEST], partial->greatest);
}

GP_INLINE void gp_gather_typed(const void *samples, gp_dtype dtype, gp_sweep sweep, int64_t count,
                               gp_gathering to) {
    for (int64_t first = 0; first < count; first += GP_PARTIAL_SAMPLES) {
        gp_partial partial = {0};
        int64_t end = GP_MIN(first + GP_PARTIAL_SAMPLES, count);
        for (int64_t i = first; i < end; i++)
            gp_partial_add(&partial, dtype, sweep, gp_word_at(samples, dtype, i), to.limit,
                           to.scale);
        gp_gather_partial(&partial, dtype, sweep, to);
    }
}

GP_INLINE void gp_gather_narrow(const void *samples, gp_dtype dtype, int64_t count,
                                gp_gathering to) {
    int64_t done = gp_gather_vectors(samples, dtype, count, to.sums, to.maxima);
    gp_gather_typed((const char *)samples + done * gp_dtype_bytes(dtype), dtype, GP_SWEEP_BOTH,
                    count - done, to);
}

/* Adds at least one sample to totals that no other thread writes. */
static inline void gp_gather(const void *samples, gp_dtype dtype, gp_sweep sweep, int64_t count,
                             gp_gathering to) {
    bool extremes = sweep == GP_SWEEP_EXTREMES;
    if (dtype == GP_U8 && extremes)
        gp_extremes_u8(samples, count, to.maxima);
    else if (dtype == GP_U8)
        gp_gather_narrow(samples, GP_U8, count, to);
    else if (dtype == GP_U16 && extremes)
        gp_extremes_u16(samples, count, to.maxima);
    else if (dtype == GP_U16)
        gp_gather_narrow(samples, GP_U16, count, to);
    else if (dtype == GP_U32)
        gp_gather_typed(samples, GP_U32, GP_SWEEP_BOTH, count, to);
    else if (extremes)
        gp_gather_typed(samples, GP_F32, GP_SWEEP_EXTREMES, count, to);
    else
        gp_gather_typed(samples, GP_F32, GP_SWEEP_SUMS, count, to);
}

#endif
