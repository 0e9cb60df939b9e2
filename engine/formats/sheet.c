#include "engine/formats/sheet.h"

#include "engine/formats/shuffle.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_SHEET_SIDE = 4096 };

typedef struct {
    const gp_write_job *job;
    gp_picture_writer write;
    int64_t columns, rows, shrink, tile_width, tile_height;
    gp_picture picture;
    uint8_t *canvas; /* the picture's planes; NULL if the image's one page is the picture */
} sheet;

typedef struct {
    const sheet *sheet;
    const gp_write_page *pages;
} batch;

typedef struct gp_picture_band {
    const sheet *sheet;
    gp_page_bands *bands;
    gp_write_page rows;
} picture_band;

static bool draw_row(const sheet *out, const gp_write_page *page, int sample, int64_t y, void *row,
                     gp_error *error);

size_t gp_picture_row_bytes(const gp_picture *picture) {
    return (size_t)picture->width * (size_t)picture->samples * picture->sample_bytes;
}

bool gp_picture_row(const gp_picture *picture, int32_t y, uint8_t *row, gp_error *error) {
    size_t count = (size_t)picture->width, width = picture->sample_bytes;
    picture_band *band = picture->band;
    if (band && y >= band->rows.y + band->rows.height &&
        !gp_page_band(band->bands, 0, y, 1, &band->rows, error))
        return false;
    const uint8_t *from[3] = {0};
    for (int sample = 0; sample < picture->samples; sample++) {
        from[sample] =
            (const uint8_t *)picture->planes[sample] + (band ? 0 : (size_t)y * count * width);
        if (band && !draw_row(band->sheet, &band->rows, sample, y, (void *)from[sample], error))
            return false;
    }
    if (picture->samples == 3)
        gp_interleave3(row, from, count, width);
    else if (picture->samples == 1)
        memcpy(row, from[0], count * width);
    if (width > 1 && !GP_HOST_BIG_ENDIAN)
        gp_swap_bytes(row, gp_picture_row_bytes(picture), width);
    return true;
}

int64_t gp_sheet_pages(const gp_image *image) {
    return gp_write_job_of(&(gp_encoding){0}, image, NULL).pages;
}

bool gp_sheet_accepts(const gp_image *image, gp_error *error) {
    int64_t pages = gp_sheet_pages(image);
    return pages <= (int64_t)MOST_SHEET_SIDE * MOST_SHEET_SIDE ||
           gp_fail(error, GP_INVALID,
                   "%lld planes are too many for a contact sheet; 'select' some of them",
                   (long long)pages);
}

/* As many columns as rows, but with a position's channels in one row where they fit. */
static void arrange(sheet *out) {
    const gp_write_job *job = out->job;
    gp_shape shape = job->image->shape;
    int64_t channels = shape.c / job->samples;
    out->columns = (int64_t)ceil(sqrt((double)job->pages));
    if (channels <= GP_MAX(out->columns, 4) &&
        GP_ROUND_UP(out->columns, channels) <= MOST_SHEET_SIDE)
        out->columns = GP_ROUND_UP(out->columns, channels);
    out->rows = GP_CEIL_DIV(job->pages, out->columns);
    int64_t across = GP_CEIL_DIV((int64_t)shape.x, MOST_SHEET_SIDE / out->columns);
    int64_t down = GP_CEIL_DIV((int64_t)shape.y, MOST_SHEET_SIDE / out->rows);
    out->shrink = job->pages > 1 ? GP_MAX(across, down) : 1;
    out->tile_width = GP_CEIL_DIV(shape.x, out->shrink);
    out->tile_height = GP_CEIL_DIV(shape.y, out->shrink);
}

static size_t plane_bytes(const gp_picture *picture) {
    return (size_t)picture->height * (size_t)picture->width * picture->sample_bytes;
}

bool gp_sheet_open(const gp_write_job *job, void **state, gp_error *error) {
    sheet *out = *state = calloc(1, sizeof *out);
    if (!out)
        return gp_fail_memory(error);
    out->job = job;
    out->write = ((const gp_sheet_encoding *)job->encoding)->write;
    arrange(out);
    if (out->shrink > 1)
        gp_log_say(job->log, GP_LOG_NOTE, "%s: the contact sheet shows %lld planes at 1/%lld size",
                   job->path, (long long)job->pages, (long long)out->shrink);
    gp_picture *picture = &out->picture;
    *picture = (gp_picture){(int32_t)(out->rows * out->tile_height),
                            (int32_t)(out->columns * out->tile_width), job->samples,
                            job->image->dtype == GP_U8 ? 1 : 2};
    if (out->columns * out->rows == 1 && job->image->dtype != GP_U32)
        return true;
    out->canvas = calloc((size_t)job->samples, plane_bytes(picture));
    for (int sample = 0; out->canvas && sample < job->samples; sample++)
        picture->planes[sample] = out->canvas + (size_t)sample * plane_bytes(picture);
    return out->canvas || gp_fail_memory(error);
}

GP_INLINE uint32_t sample_at(const void *plane, gp_dtype dtype, int64_t index) {
    if (dtype == GP_U8)
        return ((const uint8_t *)plane)[index];
    return dtype == GP_U16 ? ((const uint16_t *)plane)[index] : ((const uint32_t *)plane)[index];
}

/* The mean of a block; of masks and labels the maximum, so that thin lines and numbers survive. */
static uint32_t shrunk_sample(const sheet *out, const gp_write_page *page, int sample,
                              int64_t column, int64_t row) {
    const gp_image *image = out->job->image;
    const void *plane = page->samples[sample];
    if (out->shrink == 1)
        return sample_at(plane, image->dtype, (row - page->y) * image->shape.x + column);
    int64_t left = column * out->shrink, right = GP_MIN(left + out->shrink, image->shape.x);
    int64_t top = row * out->shrink, bottom = GP_MIN(top + out->shrink, image->shape.y);
    uint64_t sum = 0, count = (right - left) * (bottom - top);
    uint32_t most = 0;
    for (int64_t y = top; y < bottom; y++)
        for (int64_t x = left; x < right; x++) {
            uint32_t value = sample_at(plane, image->dtype, (y - page->y) * image->shape.x + x);
            sum += value;
            most = GP_MAX(most, value);
        }
    return image->kind != GP_KIND_IMAGE || most > UINT16_MAX ? most : (sum + count / 2) / count;
}

static bool draw_row(const sheet *out, const gp_write_page *page, int sample, int64_t y, void *row,
                     gp_error *error) {
    size_t width = out->picture.sample_bytes, bytes = (size_t)out->tile_width * width;
    if (out->shrink == 1 && out->job->image->dtype != GP_U32) {
        memcpy(row, (const uint8_t *)page->samples[sample] + (size_t)(y - page->y) * bytes, bytes);
        return true;
    }
    for (int64_t x = 0; x < out->tile_width; x++) {
        uint32_t value = shrunk_sample(out, page, sample, x, y);
        if (value > UINT16_MAX)
            return gp_fail(error, GP_FAILED,
                           "%s: %u does not fit the 16 bits of a PNG; save a .tif", out->job->path,
                           value);
        if (width == 1)
            ((uint8_t *)row)[x] = (uint8_t)value;
        else
            ((uint16_t *)row)[x] = (uint16_t)value;
    }
    return true;
}

static bool draw_tile(void *context, int64_t index, gp_error *error) {
    const batch *work = context;
    const sheet *out = work->sheet;
    const gp_picture *picture = &out->picture;
    const gp_write_page *page = &work->pages[index];
    int64_t top = page->index / out->columns * out->tile_height;
    int64_t left = page->index % out->columns * out->tile_width;
    for (int sample = 0; sample < picture->samples; sample++) {
        uint8_t *plane = out->canvas + (size_t)sample * plane_bytes(picture);
        for (int64_t y = page->y / out->shrink; y * out->shrink < page->y + page->height; y++) {
            size_t at = (size_t)((top + y) * picture->width + left) * picture->sample_bytes;
            if (!gp_keep_going(error) || !draw_row(out, page, sample, y, plane + at, error))
                return false;
        }
    }
    return true;
}

bool gp_sheet_put(void *state, const gp_write_page *pages, int count, gp_pool *pool,
                  gp_error *error) {
    const sheet *out = state;
    if (out->canvas)
        return gp_pool_for(pool, count, draw_tile, &(batch){out, pages}, error);
    gp_picture picture = out->picture;
    memcpy(picture.planes, pages->samples, sizeof picture.planes);
    return out->write(out->job, &picture, error);
}

/* A single page goes to the encoder row by row, and needs no canvas. */
static bool copy_picture(sheet *out, gp_page_bands *bands, gp_error *error) {
    gp_picture picture = out->picture;
    picture.band = &(picture_band){out, bands};
    free(out->canvas);
    out->canvas = NULL;
    uint8_t *rows = malloc(gp_picture_row_bytes(&picture));
    for (int sample = 0; rows && sample < picture.samples; sample++)
        picture.planes[sample] =
            rows + (size_t)sample * (size_t)picture.width * picture.sample_bytes;
    bool ok = rows ? out->write(out->job, &picture, error) : gp_fail_memory(error);
    free(rows);
    return ok;
}

bool gp_sheet_copy(void *state, gp_page_bands *bands, gp_pool *pool, gp_error *error) {
    sheet *out = state;
    gp_write_page band;
    if (out->job->pages == 1)
        return copy_picture(out, bands, error);
    for (int64_t page = 0; page < out->job->pages; page++)
        for (int32_t top = 0; top < out->job->image->shape.y; top += band.height)
            if (!gp_page_band(bands, page, top, (int32_t)out->shrink, &band, error) ||
                !gp_sheet_put(state, &band, 1, pool, error))
                return false;
    return true;
}

bool gp_sheet_finish(void *state, gp_error *error) {
    const sheet *out = state;
    return !out->canvas || out->write(out->job, &out->picture, error);
}

void gp_sheet_close(void *state) {
    free(((sheet *)state)->canvas);
    free(state);
}
