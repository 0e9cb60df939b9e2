/* Where the parts of a TIFF go.
 *
 *     uncompressed   header | first directory | pixels | other directories
 *     compressed     header | pixels | directories
 *
 * The header has room for either kind of TIFF and is written last. So a compressed file, whose size
 * nobody knows beforehand, becomes a BigTIFF only if it has to, and nothing is written twice. */
#include "engine/formats/tiff/tiff.h"

#include "engine/formats/tiff/write/strips.h"

#include <stdlib.h>

enum {
    CACHE_PAGE_BYTES = 4096, /* large stacks start on a multiple, so writes fill whole pages */
    LARGE_BYTES = 1 << 20,
    DIRECTORY_BUFFER_BYTES = 1 << 20
};

static const uint64_t most_classic_bytes = UINT32_MAX;

typedef struct {
    gp_tiff_form form;
    gp_strips *strips;
    gp_display_range *ranges; /* NULL unless ImageJ needs them */
    bool compressed;
    int64_t directories;
    uint64_t first_directory_bytes, other_directory_bytes; /* each */
} tiff_writer;

static bool measure_directories(tiff_writer *tiff, gp_error *error) {
    gp_text trial = {0};
    gp_tiff_add_directory(&trial, &tiff->form, 0, true, 0, NULL, NULL);
    tiff->first_directory_bytes = trial.length;
    gp_tiff_add_directory(&trial, &tiff->form, 0, false, 0, NULL, NULL);
    tiff->other_directory_bytes = trial.length - tiff->first_directory_bytes;
    bool ok = !trial.failed;
    gp_text_free(&trial);
    return ok || gp_fail_memory(error);
}

static uint64_t raw_bytes(const gp_write_job *job) {
    return job->pages * gp_strips_page_bytes(job);
}

static uint64_t pixels_start(const tiff_writer *tiff) {
    if (tiff->compressed)
        return GP_TIFF_HEADER_BYTES;
    uint64_t alignment = raw_bytes(tiff->form.job) >= LARGE_BYTES ? CACHE_PAGE_BYTES : 16;
    return GP_ROUND_UP(GP_TIFF_HEADER_BYTES + tiff->first_directory_bytes, alignment);
}

static uint64_t pixels_end(const tiff_writer *tiff) {
    if (tiff->strips)
        return gp_strips_end(tiff->strips);
    return pixels_start(tiff) + (tiff->compressed ? 0 : raw_bytes(tiff->form.job));
}

/* Of a compressed file, counting only the pixels so far. */
static uint64_t file_bytes(const tiff_writer *tiff) {
    uint64_t tail = (tiff->directories - 1) * tiff->other_directory_bytes +
                    (tiff->compressed ? tiff->first_directory_bytes : 0);
    return tail ? GP_ROUND_UP(pixels_end(tiff), 2) + tail : pixels_end(tiff);
}

static bool has_one_directory_form(const gp_write_job *job) {
    return job->encoding == &gp_encoding_imagej &&
           job->options->compression == GP_COMPRESSION_NONE &&
           gp_strips_page_bytes(job) <= INT32_MAX;
}

bool gp_tiff_fail_too_large(gp_error *error) {
    return gp_fail(error, GP_INVALID,
                   "past 4 GiB, 'bigtiff: false' needs an uncompressed .tif (not .ome.tif) with "
                   "planes under 2 GiB; use 'bigtiff: auto'");
}

bool gp_tiff_become_big(gp_tiff_form *form, uint64_t bytes, gp_error *error) {
    const gp_write_job *job = form->job;
    if (job->options->bigtiff == GP_BIGTIFF_NEVER)
        return gp_tiff_fail_too_large(error);
    gp_log_say(job->log, GP_LOG_WARNING,
               "%s: %s needs BigTIFF, which Fiji opens through Bio-Formats%s", job->path,
               gp_bytes_phrase(bytes).text,
               has_one_directory_form(job) ? "; 'bigtiff: false' gives ImageJ's own form" : "");
    form->big = true;
    return true;
}

/* Leaves classic TIFF if the file does not fit. */
static bool settle_form(tiff_writer *tiff, gp_error *error) {
    const gp_write_job *job = tiff->form.job;
    if (tiff->form.big || file_bytes(tiff) <= most_classic_bytes)
        return true;
    if (job->options->bigtiff == GP_BIGTIFF_AUTO)
        return gp_tiff_become_big(&tiff->form, file_bytes(tiff), error) &&
               measure_directories(tiff, error);
    if (!has_one_directory_form(job) || pixels_start(tiff) > INT32_MAX)
        return gp_tiff_fail_too_large(error);
    gp_log_say(job->log, GP_LOG_NOTE,
               "%s: %s takes ImageJ's one-directory form, of which plain TIFF readers see only the "
               "first plane",
               job->path, gp_bytes_phrase(file_bytes(tiff)).text);
    tiff->directories = 1;
    return true;
}

static void forget_metadata(gp_tiff_metadata *metadata) {
    gp_text_free(&metadata->description);
    gp_text_free(&metadata->imagej_counts);
    gp_text_free(&metadata->imagej_blocks);
    gp_text_free(&metadata->color_map);
}

/* Once for its length, and again when the display ranges are known. */
static bool describe(tiff_writer *tiff, gp_error *error) {
    gp_tiff_metadata *metadata = &tiff->form.metadata;
    forget_metadata(metadata);
    if (tiff->form.job->encoding == &gp_encoding_ome)
        gp_metadata_ome(tiff->form.job, metadata);
    else
        gp_metadata_imagej(tiff->form.job, tiff->ranges, metadata);
    if (metadata->description.failed || metadata->imagej_counts.failed ||
        metadata->imagej_blocks.failed || metadata->color_map.failed)
        return gp_fail_memory(error);
    return true;
}

static bool lay_out(tiff_writer *tiff, const gp_write_job *job, gp_error *error) {
    *tiff = (tiff_writer){.form = {.job = job, .big = job->options->bigtiff == GP_BIGTIFF_ALWAYS},
                          .compressed = job->options->compression != GP_COMPRESSION_NONE,
                          .directories = job->pages};
    if (job->encoding == &gp_encoding_imagej && job->samples == 1 && job->image->dtype != GP_U8) {
        tiff->ranges = gp_display_create(job->image);
        if (!tiff->ranges)
            return gp_fail_memory(error);
    }
    gp_strips_choose(&tiff->form);
    return describe(tiff, error) && measure_directories(tiff, error) && settle_form(tiff, error);
}

static void release(tiff_writer *tiff) {
    gp_strips_destroy(tiff->strips);
    forget_metadata(&tiff->form.metadata);
    free(tiff->ranges);
}

bool gp_tiff_accepts(const gp_write_job *job, gp_error *error) {
    if (job->options->bigtiff != GP_BIGTIFF_NEVER)
        return true;
    tiff_writer trial;
    bool ok = lay_out(&trial, job, error);
    release(&trial);
    return ok;
}

static bool tiff_open(const gp_write_job *job, void **state, gp_error *error) {
    tiff_writer *tiff = *state = malloc(sizeof *tiff);
    if (!tiff)
        return gp_fail_memory(error);
    if (!lay_out(tiff, job, error))
        return false;
    if (!tiff->compressed && !gp_outfile_reserve(job->file, file_bytes(tiff), error))
        return false;
    tiff->strips = gp_strips_create(&tiff->form, pixels_start(tiff));
    return tiff->strips || gp_fail_memory(error);
}

static bool tiff_put(void *state, const gp_write_page *pages, int count, gp_pool *pool,
                     gp_error *error) {
    tiff_writer *tiff = state;
    const gp_write_job *job = tiff->form.job;
    if (tiff->ranges)
        gp_display_widen(tiff->ranges, job->image, pages, count);
    if (!gp_strips_put(tiff->strips, pages, count, pool, error))
        return false;
    if (!tiff->compressed || job->options->bigtiff != GP_BIGTIFF_NEVER ||
        file_bytes(tiff) <= most_classic_bytes)
        return true;
    gp_tiff_fail_too_large(error);
    return gp_error_prefix(error, "%s: ", job->path);
}

static bool tiff_copy(void *state, gp_page_bands *bands, gp_pool *pool, gp_error *error) {
    const gp_tiff_form *form = &((tiff_writer *)state)->form;
    gp_write_page band;
    for (int64_t page = 0; page < form->job->pages; page++)
        for (int32_t top = 0; top < form->job->image->shape.y; top += band.height)
            if (!gp_page_band(bands, page, top, form->rows_per_strip, &band, error) ||
                !tiff_put(state, &band, 1, pool, error))
                return false;
    return true;
}

static bool tiff_takes_tiles(const gp_write_job *job) {
    return job->options->compression == GP_COMPRESSION_NONE;
}

bool gp_tiff_flush(const gp_tiff_form *form, gp_text *buffer, uint64_t *at, gp_error *error) {
    if (buffer->failed)
        return gp_fail_memory(error);
    if (!gp_outfile_write(form->job->file, buffer->data, buffer->length, *at, error))
        return false;
    *at += buffer->length;
    buffer->length = 0;
    return true;
}

static bool write_tail(const tiff_writer *tiff, uint64_t at, gp_text *buffer, gp_error *error) {
    for (int64_t page = tiff->compressed ? 0 : 1; page < tiff->directories; page++) {
        gp_strips_add_directory(tiff->strips, page, at + buffer->length,
                                page + 1 == tiff->directories ? 0 : GP_TIFF_NEXT_FOLLOWS, buffer);
        if (buffer->length >= DIRECTORY_BUFFER_BYTES &&
            !gp_tiff_flush(&tiff->form, buffer, &at, error))
            return false;
    }
    return gp_tiff_flush(&tiff->form, buffer, &at, error);
}

static bool write_head(const tiff_writer *tiff, uint64_t tail, gp_text *buffer, gp_error *error) {
    gp_tiff_add_header(buffer, &tiff->form, tiff->compressed ? tail : GP_TIFF_HEADER_BYTES);
    if (!tiff->compressed)
        gp_strips_add_directory(tiff->strips, 0, GP_TIFF_HEADER_BYTES,
                                tiff->directories > 1 ? tail : 0, buffer);
    return gp_tiff_flush(&tiff->form, buffer, &(uint64_t){0}, error);
}

static bool tiff_finish(void *state, gp_error *error) {
    tiff_writer *tiff = state;
    gp_text buffer = {0};
    uint64_t tail = GP_ROUND_UP(pixels_end(tiff), 2);
    bool ok = (!tiff->ranges || describe(tiff, error)) &&
              (!tiff->compressed || settle_form(tiff, error)) &&
              write_tail(tiff, tail, &buffer, error) && write_head(tiff, tail, &buffer, error);
    gp_text_free(&buffer);
    return ok;
}

static void tiff_close(void *state) {
    release(state);
    free(state);
}

/* Beyond 8 bits, ImageJ opens only single 16-bit RGB pictures correctly. The rest is given to it
 * the way it saves such images itself: as a composite of a red, a green and a blue channel. */
static bool imagej_interleaves(const gp_image *image) {
    return image->dtype == GP_U8 || (image->dtype == GP_U16 && gp_shape_planes(image->shape) == 3);
}

const gp_encoding gp_encoding_imagej = {imagej_interleaves, tiff_open, tiff_put,        tiff_finish,
                                        tiff_close,         tiff_copy, tiff_takes_tiles};
const gp_encoding gp_encoding_ome = {NULL,       tiff_open, tiff_put,        tiff_finish,
                                     tiff_close, tiff_copy, tiff_takes_tiles};
