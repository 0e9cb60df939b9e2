#include "engine/tiles/spool.h"

#include <string.h>

enum { ROWS_AHEAD = 2 };

typedef struct {
    const gp_run_spool *spool;
    const gp_patch *patches;
    int64_t bands; /* into which each is cut for the threads */
} reading;

GP_INLINE uint32_t sample_at(const void *row, gp_dtype dtype, int x) {
    return dtype == GP_U8 ? ((const uint8_t *)row)[x] : ((const uint32_t *)row)[x];
}

/* Goes by so many words at a time, for as long as their samples all have the value. */
GP_INLINE int skip_equal(const void *row, gp_dtype dtype, int x, int width, uint32_t value,
                         int words) {
    uint64_t pattern = value * (dtype == GP_U8 ? 0x0101010101010101U : 0x100000001U);
    for (int step = words * (int)(sizeof pattern / gp_dtype_bytes(dtype)); width - x >= step;
         x += step) {
        uint64_t unlike = 0, word;
#pragma GCC unroll 8
        for (int i = 0; i < words; i++) {
            memcpy(&word, (const char *)row + (size_t)x * gp_dtype_bytes(dtype) + i * sizeof word,
                   sizeof word);
            unlike |= word ^ pattern;
        }
        if (unlike)
            break;
    }
    return x;
}

GP_INLINE int end_of_run(const void *row, gp_dtype dtype, int x, int width) {
    uint32_t value = sample_at(row, dtype, x);
    x = skip_equal(row, dtype, value ? x : skip_equal(row, dtype, x, width, 0, 8), width, value, 2);
    while (x < width && sample_at(row, dtype, x) == value)
        x++;
    return x;
}

GP_INLINE void find_typed(const gp_patch *patch, gp_dtype dtype, gp_text *runs) {
    for (int y = 0; y < patch->height; y++) {
        const void *row = (const char *)patch->data + (size_t)y * patch->pitch_bytes;
        gp_run *first = (gp_run *)gp_text_reserve(runs, (size_t)patch->width * sizeof *first);
        gp_run *run = first;
        if (!first)
            return;
        /* A brick's rows are too short for the processor to see what comes next. */
        for (size_t at = 0;
             y + ROWS_AHEAD < patch->height && at < patch->width * gp_dtype_bytes(dtype); at += 64)
            __builtin_prefetch((const char *)row + ROWS_AHEAD * patch->pitch_bytes + at);
        for (int x = 0, end; x < patch->width; x = end) {
            end = end_of_run(row, dtype, x, patch->width);
            *run = (gp_run){sample_at(row, dtype, x), 0, (uint16_t)y, (uint16_t)x, (uint16_t)end};
            run += run->value != 0;
        }
        runs->length += (size_t)(run - first) * sizeof *run;
    }
}

void gp_runs_find(const gp_patch *patch, gp_dtype dtype, gp_text *runs) {
    if (dtype == GP_U8)
        find_typed(patch, GP_U8, runs);
    else
        find_typed(patch, GP_U32, runs);
}

static int64_t brick_of(const gp_run_spool *spool, const gp_patch *part) {
    return gp_brick_at(&spool->runs.bricks, (gp_item){part->t, part->z, part->c}, part->y, part->x);
}

bool gp_run_spool_write(const gp_run_spool *spool, const gp_patch *patch, gp_dtype dtype,
                        gp_error *error) {
    const gp_bricks *bricks = &spool->runs.bricks;
    gp_box box = gp_box_of_patch(patch);
    gp_text runs = {0};
    bool ok = true;
    for (int64_t i = 0; ok && i < gp_bricks_meeting(bricks, box); i++) {
        gp_patch part = gp_patch_within(patch, gp_bricks_part(bricks, box, i), dtype);
        runs.length = 0;
        gp_runs_find(&part, dtype, &runs);
        ok = gp_keep_going(error) &&
             gp_brick_list_put(&spool->runs, brick_of(spool, &part), &runs, error);
    }
    gp_text_free(&runs);
    return ok;
}

GP_INLINE void fill(const gp_patch *patch, gp_dtype dtype, int y, int start, int end,
                    uint32_t value) {
    char *row = (char *)patch->data + (size_t)y * patch->pitch_bytes;
    if (dtype == GP_U8 || !value)
        memset(row + (size_t)start * gp_dtype_bytes(dtype), (int)value,
               (size_t)(end - start) * gp_dtype_bytes(dtype));
    else
        for (int x = start; x < end; x++)
            ((uint32_t *)row)[x] = value;
}

static void paint(const gp_run_spool *spool, const gp_text *runs, const gp_patch *part,
                  gp_dtype dtype) {
    int top = part->y % spool->runs.bricks.height, left = part->x % spool->runs.bricks.width;
    for (int y = 0; y < part->height; y++)
        fill(part, dtype, y, 0, part->width, spool->fill);
    const gp_run *run = gp_runs_in(runs), *last = run + gp_run_count(runs);
    for (; run < last && run->y - top < part->height; run++) {
        int start = GP_MAX(run->start - left, 0), end = GP_MIN(run->end - left, part->width);
        if (run->y >= top && start < end)
            fill(part, dtype, run->y - top, start, end, run->value);
    }
}

static bool read_parts(const gp_run_spool *spool, const gp_patch *patch, gp_dtype dtype,
                       int64_t band, int64_t bands, gp_error *error) {
    const gp_bricks *bricks = &spool->runs.bricks;
    gp_box box = gp_box_of_patch(patch);
    int64_t count = gp_bricks_meeting(bricks, box);
    gp_text runs = {0};
    bool ok = true;
    for (int64_t i = count * band / bands; ok && i < count * (band + 1) / bands; i++) {
        gp_patch part = gp_patch_within(patch, gp_bricks_part(bricks, box, i), dtype);
        ok = gp_keep_going(error) &&
             gp_brick_list_get(&spool->runs, brick_of(spool, &part), &runs, error);
        if (ok)
            paint(spool, &runs, &part, dtype);
    }
    gp_text_free(&runs);
    return ok;
}

bool gp_run_spool_read(const gp_run_spool *spool, const gp_patch *patch, gp_dtype dtype,
                       gp_error *error) {
    return read_parts(spool, patch, dtype, 0, 1, error);
}

static bool read_band(void *context, int64_t index, gp_error *error) {
    const reading *r = context;
    return read_parts(r->spool, &r->patches[index / r->bands], r->spool->source.image.dtype,
                      index % r->bands, r->bands, error);
}

static bool read_patches(gp_source *source, const gp_patch *patches, int count, gp_pool *pool,
                         gp_error *error) {
    enum { BAND_PIXELS = 1 << 19 };
    reading r = {(gp_run_spool *)source, patches,
                 count ? 1 + (int64_t)patches->height * patches->width / BAND_PIXELS : 1};
    return gp_pool_for(pool, count * r.bands, read_band, &r, error);
}

gp_run_spool gp_run_spool_open(const gp_image *image, gp_bricks bricks, gp_spill *spill) {
    return (gp_run_spool){{*image, .read = read_patches}, gp_brick_lists_open(bricks, spill)};
}

const gp_run_spool *gp_as_run_spool(const gp_source *source) {
    return source && source->read == read_patches ? (const gp_run_spool *)source : NULL;
}
