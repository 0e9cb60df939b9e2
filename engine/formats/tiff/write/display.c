#include "engine/formats/tiff/write/display.h"

#include <float.h>
#include <stdatomic.h>
#include <stdlib.h>

enum { MOST_PLANES = 32, MOST_ROWS = 64, LANES = 8 };

typedef struct {
    float low[LANES], high[LANES];
} extremes;

gp_display_range *gp_display_create(const gp_image *image) {
    gp_display_range *ranges = malloc((size_t)image->shape.c * sizeof *ranges);
    for (int c = 0; ranges && c < image->shape.c; c++) {
        atomic_init(&ranges[c].low, FLT_MAX);
        atomic_init(&ranges[c].high, -FLT_MAX);
    }
    return ranges;
}

GP_INLINE float value_at(const void *plane, gp_dtype dtype, int64_t index) {
    switch (dtype) {
    case GP_U16:
        return ((const uint16_t *)plane)[index];
    case GP_I16:
        return ((const int16_t *)plane)[index];
    case GP_U32:
        return (float)((const uint32_t *)plane)[index];
    default: {
        /* An infinity becomes NaN, which no comparison lets in, and -0 becomes 0. */
        float value = ((const float *)plane)[index];
        return value + (value - value);
    }
    }
}

GP_INLINE void include(extremes *found, int lane, float value) {
    found->low[lane] = GP_MIN(value, found->low[lane]);
    found->high[lane] = GP_MAX(value, found->high[lane]);
}

GP_INLINE extremes scan(const gp_write_page *page, gp_dtype dtype, gp_shape shape) {
    extremes found;
    for (int lane = 0; lane < LANES; lane++) {
        found.low[lane] = FLT_MAX;
        found.high[lane] = -FLT_MAX;
    }
    int64_t step = GP_CEIL_DIV((int64_t)shape.y, MOST_ROWS);
    for (int64_t y = (step / 2 + step - page->y % step) % step; y < page->height; y += step) {
        const void *plane = (const char *)page->samples[0] + (size_t)y * page->pitch_bytes;
        int64_t at = 0, end = page->width;
        for (; at + LANES <= end; at += LANES)
            for (int lane = 0; lane < LANES; lane++)
                include(&found, lane, value_at(plane, dtype, at + lane));
        for (; at < end; at++)
            include(&found, 0, value_at(plane, dtype, at));
    }
    return found;
}

static void widen(gp_display_range *range, const gp_image *image, const gp_write_page *page) {
    gp_dtype dtype = image->dtype;
    extremes found = dtype == GP_U16   ? scan(page, GP_U16, image->shape)
                     : dtype == GP_F32 ? scan(page, GP_F32, image->shape)
                                       : scan(page, dtype, image->shape);
    for (int lane = 0; lane < LANES; lane++) {
        float low = range->low, high = range->high;
        while (found.low[lane] < low &&
               !atomic_compare_exchange_weak(&range->low, &low, found.low[lane]))
            continue;
        while (found.high[lane] > high &&
               !atomic_compare_exchange_weak(&range->high, &high, found.high[lane]))
            continue;
    }
}

static bool share_a_factor(int64_t a, int64_t b) {
    while (b) {
        int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a > 1;
}

/* The step shares no factor with Z, or a time series might be judged by one slice alone. */
static int64_t position_step(gp_shape shape) {
    int64_t step = GP_MAX(GP_CEIL_DIV((int64_t)shape.t * shape.z, MOST_PLANES), 1);
    while (shape.t > 1 && share_a_factor(step, shape.z))
        step++;
    return step;
}

void gp_display_widen(gp_display_range *ranges, const gp_image *image, const gp_write_page *pages,
                      int count) {
    int64_t step = position_step(image->shape), channels = image->shape.c;
    for (int i = 0; i < count; i++)
        if (pages[i].index / channels % step == 0)
            widen(&ranges[pages[i].index % channels], image, &pages[i]);
}
