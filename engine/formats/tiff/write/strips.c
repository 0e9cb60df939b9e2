#include "engine/formats/tiff/write/strips.h"

#include "engine/formats/tiff/write/compress.h"
#include "engine/formats/tiff/write/rows.h"

#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* A band is the rows that are interleaved or compressed together; compressed, it is one strip. */
enum { BAND_BYTES = 256 << 10, MOST_BANDS_PER_TASK = 256 };

struct gp_strips {
    const gp_tiff_form *form;
    const gp_write_job *job;
    uint64_t start, page_bytes, row_bytes;
    int32_t band_rows, bands_per_page, bands_per_task;
    uint64_t *offsets, *sizes; /* of every strip; NULL if uncompressed */
    _Atomic uint64_t end;
    pthread_mutex_t lock; /* of placing parcels */
    gp_compressors compressors;
};

/* The strips that one task compressed. */
typedef struct {
    gp_text bytes;
    uint64_t at;
    bool ready;
} parcel;

typedef struct {
    gp_strips *strips;
    const gp_write_page *pages;
    int64_t page_bands; /* in each of those */
    int64_t bands, tasks;
    parcel *parcels; /* one for each task; NULL if uncompressed */
    int64_t placed;
} batch;

static uint64_t row_bytes_of(const gp_write_job *job) {
    return (uint64_t)job->image->shape.x * job->samples * gp_dtype_bytes(job->image->dtype);
}

uint64_t gp_strips_page_bytes(const gp_write_job *job) {
    return row_bytes_of(job) * job->image->shape.y;
}

static int32_t band_rows_of(const gp_write_job *job) {
    int64_t rows = (int64_t)GP_MAX(BAND_BYTES / row_bytes_of(job), 1);
    return (int32_t)GP_MIN(rows, job->image->shape.y);
}

void gp_strips_choose(gp_tiff_form *form) {
    const gp_write_job *job = form->job;
    int32_t height = job->image->shape.y;
    form->predictor = gp_tiff_wants_predictor(job);
    form->rows_per_strip =
        job->options->compression == GP_COMPRESSION_NONE ? height : band_rows_of(job);
    form->strips_per_page = (height - 1) / form->rows_per_strip + 1;
}

gp_strips *gp_strips_create(const gp_tiff_form *form, uint64_t start) {
    const gp_write_job *job = form->job;
    gp_strips *strips = malloc(sizeof *strips);
    if (!strips)
        return NULL;
    *strips = (gp_strips){.form = form,
                          .job = job,
                          .start = start,
                          .page_bytes = gp_strips_page_bytes(job),
                          .row_bytes = row_bytes_of(job),
                          .band_rows = band_rows_of(job),
                          .lock = PTHREAD_MUTEX_INITIALIZER,
                          .compressors = GP_COMPRESSORS(job->options->compression)};
    strips->bands_per_page = (job->image->shape.y - 1) / strips->band_rows + 1;
    uint64_t bands_that_fit = BAND_BYTES / (strips->band_rows * strips->row_bytes);
    strips->bands_per_task = (int32_t)GP_MIN(GP_MAX(bands_that_fit, 1), MOST_BANDS_PER_TASK);
    if (job->options->compression == GP_COMPRESSION_NONE) {
        strips->end = start + job->pages * strips->page_bytes;
        return strips;
    }
    strips->end = start;
    strips->offsets = calloc((size_t)job->pages * form->strips_per_page, sizeof(uint64_t));
    strips->sizes = calloc((size_t)job->pages * form->strips_per_page, sizeof(uint64_t));
    if (strips->offsets && strips->sizes)
        return strips;
    gp_strips_destroy(strips);
    return NULL;
}

void gp_strips_destroy(gp_strips *strips) {
    if (!strips)
        return;
    gp_compressors_free(&strips->compressors);
    pthread_mutex_destroy(&strips->lock);
    free(strips->offsets);
    free(strips->sizes);
    free(strips);
}

/* The rows as the file holds them before compression: in `buffer`, or else in the page itself. */
static const void *stored_rows(const gp_strips *strips, const gp_write_page *page, size_t top,
                               size_t rows, uint8_t *buffer) {
    const gp_write_job *job = strips->job;
    size_t width = job->image->shape.x, pitch = width * gp_dtype_bytes(job->image->dtype);
    for (size_t y = 0; y < rows; y++) {
        const void *planes[3] = {0};
        for (int sample = 0; sample < job->samples; sample++)
            planes[sample] = (const uint8_t *)page->samples[sample] + (top + y) * pitch;
        if (gp_tiff_stored_row(strips->form, planes, width, buffer + y * strips->row_bytes) ==
            planes[0])
            return planes[0];
    }
    return buffer;
}

/* ImageJ takes pages that start one uncompressed page apart for uncompressed, and then shows the
 * first one throughout. So strips start on even offsets, but for the second page's first, which is
 * placed to make that distance impossible. */
static bool starts_on_odd_offset(const gp_strips *strips, int64_t strip) {
    return strip == strips->bands_per_page && strips->page_bytes % 2 == 0;
}

static void pad_to_parity(gp_text *out, bool odd) {
    if (out->length % 2 != odd)
        gp_text_add(out, "", 1);
}

static int64_t strip_of(const batch *work, int64_t band) {
    const gp_write_page *page = &work->pages[band / work->page_bands];
    return page->index * work->strips->bands_per_page + page->y / work->strips->band_rows +
           band % work->page_bands;
}

static int64_t first_band(const batch *work, int64_t task) {
    return GP_MIN(task * work->strips->bands_per_task, work->bands);
}

static bool encode_band(const batch *work, int64_t band, gp_compressor *compressor, gp_text *out) {
    gp_strips *strips = work->strips;
    const gp_write_page *page = &work->pages[band / work->page_bands];
    size_t top = band % work->page_bands * strips->band_rows;
    size_t rows = GP_MIN((size_t)strips->band_rows, page->height - top);
    uint8_t *buffer = gp_thread_scratch(rows * strips->row_bytes);
    return buffer && gp_compress(compressor, stored_rows(strips, page, top, rows, buffer),
                                 rows * strips->row_bytes, out);
}

/* The strips' offsets count from the parcel's start until it is placed. */
static bool fill_parcel(const batch *work, int64_t task, gp_compressor *compressor) {
    gp_strips *strips = work->strips;
    gp_text *out = &work->parcels[task].bytes;
    for (int64_t band = first_band(work, task); band < first_band(work, task + 1); band++) {
        int64_t strip = strip_of(work, band);
        pad_to_parity(out, starts_on_odd_offset(strips, strip));
        strips->offsets[strip] = out->length;
        if (!encode_band(work, band, compressor, out))
            return false;
        strips->sizes[strip] = out->length - strips->offsets[strip];
    }
    pad_to_parity(out, false);
    return !out->failed;
}

static bool write_parcel(const batch *work, int64_t task, gp_error *error) {
    parcel *next = &work->parcels[task];
    for (int64_t band = first_band(work, task); band < first_band(work, task + 1); band++)
        work->strips->offsets[strip_of(work, band)] += next->at;
    bool ok = gp_outfile_write(work->strips->job->file, next->bytes.data, next->bytes.length,
                               next->at, error);
    gp_text_free(&next->bytes);
    return ok;
}

/* ImageJ turns a picture upside down if its last strip lies before its first. So parcels get their
 * places in order; one that is ready early is left for the task that it would have to wait for. */
static bool deliver_parcel(batch *work, int64_t task, gp_error *error) {
    pthread_mutex_lock(&work->strips->lock);
    work->parcels[task].ready = true;
    int64_t first = work->placed, stop = first;
    for (; stop < work->tasks && work->parcels[stop].ready; stop++)
        work->parcels[stop].at =
            atomic_fetch_add(&work->strips->end, work->parcels[stop].bytes.length);
    work->placed = stop;
    pthread_mutex_unlock(&work->strips->lock);
    for (int64_t i = first; i < stop; i++)
        if (!write_parcel(work, i, error))
            return false;
    return true;
}

static bool put_interleaved(const batch *work, int64_t task, gp_compressor *compressor,
                            gp_error *error) {
    const gp_strips *strips = work->strips;
    for (int64_t band = first_band(work, task), stop = first_band(work, task + 1); band < stop;) {
        int64_t strip = strip_of(work, band);
        uint64_t at = strips->start + strip / strips->bands_per_page * strips->page_bytes +
                      strip % strips->bands_per_page * strips->band_rows * strips->row_bytes;
        compressor->out.length = 0;
        for (; band < stop && strip_of(work, band) == strip; band++, strip++)
            if (!encode_band(work, band, compressor, &compressor->out))
                return gp_fail_memory(error);
        if (!gp_outfile_write(strips->job->file, compressor->out.data, compressor->out.length, at,
                              error))
            return false;
    }
    return true;
}

static bool put_bands(void *context, int64_t task, gp_error *error) {
    batch *work = context;
    gp_compressor *compressor = gp_compressor_borrow(&work->strips->compressors);
    if (!compressor)
        return gp_fail_memory(error);
    bool ok = work->parcels ? fill_parcel(work, task, compressor) || gp_fail_memory(error)
                            : put_interleaved(work, task, compressor, error);
    gp_compressor_give_back(&work->strips->compressors, compressor);
    return ok && (!work->parcels || deliver_parcel(work, task, error));
}

/* Straight from the caller's memory, with one call for each run of neighbouring pages. */
static bool put_plain(const gp_strips *strips, const gp_write_page *pages, int count,
                      gp_error *error) {
    struct iovec pieces[IOV_MAX];
    for (int first = 0, run; first < count; first += run) {
        for (run = 0; run < IOV_MAX && first + run < count &&
                      pages[first + run].index == pages[first].index + run;
             run++)
            pieces[run] = (struct iovec){(void *)pages[first + run].samples[0], strips->page_bytes};
        uint64_t at = strips->start + pages[first].index * strips->page_bytes;
        if (!gp_outfile_gather(strips->job->file, pieces, run, at, error))
            return false;
    }
    return true;
}

/* Of an uncompressed page. Rows that follow one another in the file are written together. */
static bool put_tile(const gp_strips *strips, const gp_write_page *tile, gp_error *error) {
    const gp_write_job *job = strips->job;
    size_t pixel_bytes = (size_t)job->samples * gp_dtype_bytes(job->image->dtype);
    size_t row_bytes = (size_t)tile->width * pixel_bytes;
    size_t together = row_bytes == strips->row_bytes ? (size_t)strips->band_rows : 1;
    uint8_t *buffer = gp_thread_scratch(together * row_bytes);
    bool ok = buffer || gp_fail_memory(error);
    for (size_t top = 0, rows; ok && top < (size_t)tile->height; top += rows) {
        const void *stored = NULL;
        rows = GP_MIN(together, (size_t)tile->height - top);
        for (size_t y = 0; y < rows; y++) {
            const void *planes[3] = {0};
            for (int sample = 0; sample < job->samples; sample++)
                planes[sample] =
                    (const uint8_t *)tile->samples[sample] + (top + y) * tile->pitch_bytes;
            stored = gp_tiff_stored_row(strips->form, planes, (size_t)tile->width,
                                        buffer + y * row_bytes);
            if (rows > 1 && stored == planes[0])
                memcpy(buffer + y * row_bytes, stored, row_bytes);
        }
        uint64_t at = strips->start + tile->index * strips->page_bytes +
                      (tile->y + top) * strips->row_bytes + (size_t)tile->x * pixel_bytes;
        ok = gp_keep_going(error) &&
             gp_outfile_write(job->file, rows > 1 ? buffer : stored, rows * row_bytes, at, error);
    }
    return ok;
}

bool gp_strips_put(gp_strips *strips, const gp_write_page *pages, int count, gp_pool *pool,
                   gp_error *error) {
    gp_shape shape = strips->job->image->shape;
    if (!strips->offsets && (pages->height < shape.y || pages->width < shape.x)) {
        bool ok = true;
        for (int i = 0; ok && i < count; i++)
            ok = put_tile(strips, &pages[i], error);
        return ok;
    }
    if (!strips->offsets && strips->job->samples == 1)
        return put_plain(strips, pages, count, error);
    batch work = {strips, pages, (pages->height - 1) / strips->band_rows + 1};
    work.bands = count * work.page_bands;
    work.tasks = GP_CEIL_DIV(work.bands, strips->bands_per_task);
    if (strips->offsets) {
        work.parcels = calloc((size_t)work.tasks, sizeof *work.parcels);
        if (!work.parcels)
            return gp_fail_memory(error);
    }
    bool ok = gp_pool_for(pool, work.tasks, put_bands, &work, error);
    for (int64_t task = 0; work.parcels && task < work.tasks; task++)
        gp_text_free(&work.parcels[task].bytes);
    free(work.parcels);
    return ok;
}

uint64_t gp_strips_end(const gp_strips *strips) {
    return strips->end;
}

void gp_strips_add_directory(const gp_strips *strips, int64_t page, uint64_t at, uint64_t next,
                             gp_text *out) {
    uint64_t offset = strips->start + page * strips->page_bytes;
    const uint64_t *offsets = &offset, *sizes = &strips->page_bytes;
    if (strips->offsets) {
        offsets = strips->offsets + page * strips->bands_per_page;
        sizes = strips->sizes + page * strips->bands_per_page;
    }
    gp_tiff_add_directory(out, strips->form, at, page == 0, next, offsets, sizes);
}
