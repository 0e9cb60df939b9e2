#include "engine/formats/zarr/write/window.h"

#include <math.h>
#include <stdlib.h>

enum {
    MOST_PER_CHANNEL = 32000,
    MOST_IN_ALL = 1 << 20,
    MOST_SLICES = 8,
    MOST_PLANES = 16,
    SAMPLES_PER_OUTLIER = 1000,
    MOST_OUTLIERS = MOST_PER_CHANNEL / SAMPLES_PER_OUTLIER
};

/* Along each axis but C, the grid has `counts` positions, each in the middle of a step. */
struct gp_zarr_sampler {
    const gp_image *image;
    gp_shape steps, counts;
    int64_t per_channel;
    float samples[]; /* by channel, then in the order t, z, y, x */
};

/* Lays at most `most` positions along the axis. */
static void spread(gp_zarr_sampler *grid, gp_axis axis, int64_t most) {
    int64_t size = grid->image->shape.size[axis];
    int64_t step = GP_CEIL_DIV(size, GP_MAX(most, 1));
    grid->steps.size[axis] = (int32_t)step;
    grid->counts.size[axis] = (int32_t)GP_CEIL_DIV(size - step / 2, step);
    grid->per_channel *= grid->counts.size[axis];
}

gp_zarr_sampler *gp_zarr_sampler_create(const gp_image *image) {
    gp_zarr_sampler grid = {image, .per_channel = 1};
    int64_t most = GP_MIN(MOST_PER_CHANNEL, MOST_IN_ALL / image->shape.c);
    spread(&grid, GP_Z, GP_MIN(MOST_SLICES, most));
    spread(&grid, GP_T, GP_MIN(MOST_PLANES, most) / grid.per_channel);
    int64_t per_plane = most / grid.per_channel;
    spread(&grid, GP_Y, (int64_t)sqrt((double)per_plane));
    spread(&grid, GP_X, most / grid.per_channel);
    gp_zarr_sampler *sampler =
        malloc(sizeof grid + (size_t)(grid.per_channel * image->shape.c) * sizeof(float));
    if (sampler)
        *sampler = grid;
    return sampler;
}

static float value_at(const char *row, gp_dtype dtype, int64_t x) {
    switch (dtype) {
    case GP_U8:
        return ((const uint8_t *)row)[x];
    case GP_U16:
        return ((const uint16_t *)row)[x];
    case GP_I16:
        return ((const int16_t *)row)[x];
    case GP_U32:
        return (float)((const uint32_t *)row)[x];
    default:
        return ((const float *)row)[x];
    }
}

/* The number of the grid's first position at `position` or after it. */
static int64_t first_from(int64_t position, int64_t step) {
    return GP_CEIL_DIV(position - step / 2, step);
}

void gp_zarr_sampler_take(gp_zarr_sampler *sampler, const gp_patch *patch) {
    gp_shape steps = sampler->steps, counts = sampler->counts;
    if (patch->t % steps.t != steps.t / 2 || patch->z % steps.z != steps.z / 2)
        return;
    int64_t plane = (int64_t)(patch->t / steps.t) * counts.z + patch->z / steps.z;
    float *out = sampler->samples + patch->c * sampler->per_channel + plane * counts.y * counts.x;
    int64_t left = first_from(patch->x, steps.x),
            right = first_from(patch->x + patch->width, steps.x);
    int64_t bottom = first_from(patch->y + patch->height, steps.y);
    for (int64_t i = first_from(patch->y, steps.y); i < bottom; i++) {
        const char *row = (const char *)patch->data +
                          (size_t)(i * steps.y + steps.y / 2 - patch->y) * patch->pitch_bytes;
        for (int64_t j = left; j < right; j++)
            out[i * counts.x + j] =
                value_at(row, sampler->image->dtype, j * steps.x + steps.x / 2 - patch->x);
    }
}

/* The lowest values seen, in rising order. */
typedef struct {
    float at[MOST_OUTLIERS + 1];
    int count;
} lowest;

static void offer(lowest *kept, float value) {
    if (kept->count > MOST_OUTLIERS && value >= kept->at[MOST_OUTLIERS])
        return;
    int i = GP_MIN(kept->count, MOST_OUTLIERS);
    for (kept->count = i + 1; i && kept->at[i - 1] > value; i--)
        kept->at[i] = kept->at[i - 1];
    kept->at[i] = value;
}

static gp_zarr_window window_of_samples(const float *samples, int64_t count) {
    lowest low = {0}, negated = {0};
    int64_t finite = 0;
    for (int64_t i = 0; i < count; i++)
        if (isfinite(samples[i])) {
            offer(&low, samples[i]);
            offer(&negated, -samples[i]);
            finite++;
        }
    int64_t outliers = finite / SAMPLES_PER_OUTLIER;
    gp_zarr_window window = {low.at[0], 0 - negated.at[0], low.at[outliers],
                             0 - negated.at[outliers]};
    if (window.start == window.end) { /* the outliers are all there is to see */
        window.start = window.min;
        window.end = window.max;
    }
    return window;
}

gp_zarr_window gp_zarr_window_of(const gp_zarr_sampler *sampler, int channel) {
    const gp_image *image = sampler->image;
    if (image->dtype == GP_U8 && (image->rgb || image->kind == GP_KIND_MASK))
        return (gp_zarr_window){0, UINT8_MAX, 0, UINT8_MAX};
    gp_zarr_window window =
        window_of_samples(sampler->samples + channel * sampler->per_channel, sampler->per_channel);
    if (window.start == window.end) {
        window.start = window.min = fmin(window.start, 0);
        window.end = window.max = window.end > 0 ? window.end : 1;
    }
    if (image->dtype != GP_F32) {
        double values = ldexp(1, 8 * (int)gp_dtype_bytes(image->dtype));
        window.min = image->dtype == GP_I16 ? -values / 2 : 0;
        window.max = window.min + values - 1;
        window.end = fmin(window.end, window.max);
    }
    return window;
}
