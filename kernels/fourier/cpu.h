/* Transforms on the CPU, for files that are compiled once for each instruction set. A vector holds
 * one bin of several lines. Every `scratch` is a thread's, of gp_fourier_thread_bytes. */
#ifndef GP_KERNELS_FOURIER_CPU_H
#define GP_KERNELS_FOURIER_CPU_H

#include "kernels/common/vector.h"
#include "kernels/fourier/fourier.h"

enum {
    GP_FOURIER_BAND_ROWS = GP_LANES(float),
    GP_FOURIER_MOST_LANES = 16,
    GP_FOURIER_CACHED_BYTES = 192 << 10 /* a pass takes as many short lines at once as fit here */
};

/* As gp_fourier_forward_cuda, gp_fourier_inverse_cuda and gp_fourier_pass_cuda. */
void GP_ISA(gp_fourier_forward)(const gp_fourier_job *job, const gp_view *images, gp_cpu *cpu);
void GP_ISA(gp_fourier_inverse)(const gp_fourier_job *job, const gp_view *images, gp_cpu *cpu);
void GP_ISA(gp_fourier_run_pass)(const gp_fourier_job *job, const gp_fourier_pass *pass,
                                 gp_cpu *cpu);

/* One item's pass on this thread alone, which keeps a small spectrum in its cache. */
void GP_ISA(gp_fourier_item_pass)(const gp_fourier_job *job, const gp_fourier_pass *pass, int item,
                                  void *scratch);

/* Up to GP_FOURIER_BAND_ROWS rows of a plane, which are transformed along X together. */
typedef struct {
    int item, z, y, rows;
} gp_fourier_band;

/* Of one item. */
GP_INLINE int64_t gp_fourier_band_count(const gp_fourier *plan) {
    return (int64_t)plan->z.size * GP_CEIL_DIV(plan->y.size, GP_FOURIER_BAND_ROWS);
}

/* The bands are numbered through all items. */
GP_INLINE gp_fourier_band gp_fourier_band_at(const gp_fourier *plan, int64_t index) {
    int plane_bands = GP_CEIL_DIV(plan->y.size, GP_FOURIER_BAND_ROWS);
    int64_t plane = index / plane_bands;
    int y = (int)(index % plane_bands) * GP_FOURIER_BAND_ROWS;
    return (gp_fourier_band){(int)(plane / plan->z.size), (int)(plane % plan->z.size), y,
                             GP_MIN(GP_FOURIER_BAND_ROWS, plan->y.size - y)};
}

/* A row of the band in a view of images. */
GP_INLINE void *gp_fourier_image_row(const gp_view *images, gp_fourier_band band, int row) {
    return (char *)gp_fourier_item(images, band.item) + band.z * images->plane_bytes +
           (int64_t)(band.y + row) * images->pitch * (int64_t)gp_dtype_bytes(images->dtype);
}

GP_INLINE int gp_fourier_row_pitch(const gp_fourier *plan) {
    return 2 * plan->groups * GP_FOURIER_GROUP + GP_FOURIER_MOST_LANES;
}

/* Where the two functions below keep a row of the band. */
GP_INLINE float *gp_fourier_row(const gp_fourier *plan, void *scratch, int row) {
    return (float *)scratch + (ptrdiff_t)row * gp_fourier_row_pitch(plan);
}

/* Takes x.size samples in each row, pads them, and writes the band's part of the spectrum. */
void GP_ISA(gp_fourier_band_forward)(const gp_fourier_job *job, gp_fourier_band band,
                                     void *scratch);

/* Leaves the whole period in each row, and the spectrum as it was. */
void GP_ISA(gp_fourier_band_inverse)(const gp_fourier_job *job, gp_fourier_band band,
                                     void *scratch);

#endif
