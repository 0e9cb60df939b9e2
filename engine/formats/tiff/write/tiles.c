/* A pyramidal OME-TIFF: every page is tiled, and has its smaller levels as SubIFDs.
 *
 *     header | tiles | for each page: the directories of its smaller levels, then its own
 *
 * Uncompressed tiles lie in order, level by level. Compressed ones lie as they came. */
#include "engine/formats/io/outsink.h"
#include "engine/formats/pyramid/pyramid.h"
#include "engine/formats/tiff/tiff.h"
#include "engine/formats/tiff/write/compress.h"
#include "engine/formats/tiff/write/rows.h"

#include <stdlib.h>
#include <string.h>

enum { PIXELS_START = 4096, DIRECTORY_BUFFER_BYTES = 1 << 20 };

typedef struct {
    gp_tiff_tiling tiling;
    int64_t first_tile;  /* among those of all pages and levels */
    uint64_t first_byte; /* of its tiles, if they are uncompressed */
    size_t tile_bytes;
} tiled_level;

typedef struct {
    gp_outsink out;
    gp_write_job job;
    gp_tiff_form form;
    gp_levels sizes;
    tiled_level levels[GP_MOST_PYRAMID_LEVELS];
    int64_t tile_count;
    bool compressed;
    _Atomic uint64_t end; /* of the tiles; of compressed ones, so far */
    uint64_t *offsets, *byte_counts;
    gp_pyramid *pyramid;
    gp_compressors compressors;
} tiled_tiff;

static void lay_out_levels(tiled_tiff *tiff) {
    const gp_write_job *job = &tiff->job;
    tiff->end = PIXELS_START;
    for (int i = 0; i < tiff->sizes.count; i++) {
        gp_shape shape = tiff->sizes.shapes[i];
        gp_plane_size tile = gp_level_chunk(&tiff->sizes, i);
        tile.height = GP_ROUND_UP(tile.height, GP_TIFF_TILE_STEP);
        tile.width = GP_ROUND_UP(tile.width, GP_TIFF_TILE_STEP);
        int64_t per_page =
            GP_CEIL_DIV((int64_t)shape.y, tile.height) * GP_CEIL_DIV((int64_t)shape.x, tile.width);
        size_t tile_bytes = (size_t)tile.height * (size_t)tile.width * (size_t)job->samples *
                            gp_dtype_bytes(job->image->dtype);
        tiff->levels[i] = (tiled_level){
            {i, {shape.y, shape.x}, tile, per_page}, tiff->tile_count, tiff->end, tile_bytes};
        tiff->tile_count += per_page * job->pages;
        tiff->end += tiff->compressed ? 0 : tile_bytes * (uint64_t)(per_page * job->pages);
    }
}

static void add_level(const tiled_tiff *tiff, const gp_tiff_tiling *tiling, int64_t page,
                      uint64_t at, uint64_t next, gp_text *out) {
    gp_tiff_form form = tiff->form;
    form.tiling = tiling;
    int64_t first = tiff->levels[tiling->level].first_tile + page * tiling->tile_count;
    gp_tiff_add_directory(out, &form, at + out->length, page == 0 && tiling->level == 0, next,
                          tiff->offsets ? tiff->offsets + first : NULL,
                          tiff->offsets ? tiff->byte_counts + first : NULL);
}

/* Adds the directories of a page to a buffer that starts at the file offset `at`. Returns where the
 * page's own starts. */
static uint64_t add_page(const tiled_tiff *tiff, int64_t page, uint64_t at, uint64_t next,
                         gp_text *out) {
    uint64_t smaller[GP_MOST_PYRAMID_LEVELS];
    gp_tiff_tiling full = tiff->levels[0].tiling;
    for (full.smaller_levels = smaller; full.smaller_count + 1 < tiff->sizes.count;) {
        smaller[full.smaller_count++] = at + out->length;
        add_level(tiff, &tiff->levels[full.smaller_count].tiling, page, at, 0, out);
    }
    uint64_t own = at + out->length;
    add_level(tiff, &full, page, at, next, out);
    return own;
}

/* Of the directories. */
typedef struct {
    uint64_t smaller;                /* those of one page's smaller levels */
    uint64_t first_page, other_page; /* all of a page */
} lengths;

static bool measure(const tiled_tiff *tiff, lengths *found, gp_error *error) {
    gp_text trial = {0};
    found->smaller = add_page(tiff, 0, 0, 0, &trial);
    found->first_page = trial.length;
    if (tiff->job.pages > 1)
        add_page(tiff, 1, 0, 0, &trial);
    found->other_page = trial.length - found->first_page;
    bool ok = !trial.failed;
    gp_text_free(&trial);
    return ok || gp_fail_memory(error);
}

/* Leaves classic TIFF if the file does not fit. */
static bool settle_form(tiled_tiff *tiff, lengths *found, gp_error *error) {
    if (!measure(tiff, found, error))
        return false;
    uint64_t bytes = GP_ROUND_UP(tiff->end, 2) + found->first_page +
                     (uint64_t)(tiff->job.pages - 1) * found->other_page;
    if (tiff->form.big || bytes <= UINT32_MAX)
        return true;
    return gp_tiff_become_big(&tiff->form, bytes, error) && measure(tiff, found, error);
}

/* Free the description in either case. */
static bool lay_out(tiled_tiff *tiff, gp_write_job job, gp_error *error) {
    const gp_write_options *options = job.options;
    tiff->job = job;
    tiff->form = (gp_tiff_form){&tiff->job, .big = options->bigtiff == GP_BIGTIFF_ALWAYS,
                                .predictor = gp_tiff_wants_predictor(&job)};
    tiff->sizes = gp_levels_of(job.image, options);
    tiff->compressed = options->compression != GP_COMPRESSION_NONE;
    lay_out_levels(tiff);
    gp_metadata_ome(&job, &tiff->form.metadata);
    return tiff->form.metadata.description.failed ? gp_fail_memory(error)
                                                  : settle_form(tiff, &(lengths){0}, error);
}

bool gp_tiled_tiff_accepts(const gp_write_job *job, gp_error *error) {
    tiled_tiff trial = {0};
    bool ok = job->options->bigtiff != GP_BIGTIFF_NEVER || lay_out(&trial, *job, error);
    gp_text_free(&trial.form.metadata.description);
    return ok;
}

/* A tile at an edge is stored at full size. */
static void fill_tile(const tiled_tiff *tiff, const tiled_level *level, const gp_patch *planes,
                      uint8_t *tile) {
    size_t pitch = level->tile_bytes / (size_t)level->tiling.tile.height;
    size_t filled = pitch / (size_t)level->tiling.tile.width * (size_t)planes->width;
    for (size_t y = 0; y < (size_t)planes->height; y++, tile += pitch) {
        const void *rows[GP_MOST_CHANNELS_TOGETHER] = {0};
        for (int sample = 0; sample < tiff->job.samples; sample++)
            rows[sample] = (const char *)planes[sample].data + y * planes[sample].pitch_bytes;
        if (gp_tiff_stored_row(&tiff->form, rows, (size_t)planes->width, tile) != tile)
            memcpy(tile, rows[0], filled);
        memset(tile + filled, 0, pitch - filled);
    }
    memset(tile, 0, (size_t)(level->tiling.tile.height - planes->height) * pitch);
}

static bool write_tile(tiled_tiff *tiff, int64_t tile, const void *data, size_t bytes, uint64_t at,
                       gp_error *error) {
    tiff->offsets[tile] = at;
    tiff->byte_counts[tile] = bytes;
    if (at + bytes > UINT32_MAX && tiff->job.options->bigtiff == GP_BIGTIFF_NEVER)
        return gp_tiff_fail_too_large(error) || gp_error_prefix(error, "%s: ", tiff->job.path);
    return gp_outfile_write(tiff->job.file, data, bytes, at, error);
}

static bool write_compressed(tiled_tiff *tiff, int64_t tile, const void *data, size_t bytes,
                             gp_error *error) {
    gp_compressor *compressor = gp_compressor_borrow(&tiff->compressors);
    if (!compressor)
        return gp_fail_memory(error);
    gp_text *out = &compressor->out;
    bool ok = gp_compress(compressor, data, bytes, out)
                  ? write_tile(tiff, tile, out->data, out->length,
                               atomic_fetch_add(&tiff->end, out->length), error)
                  : gp_fail_memory(error);
    gp_compressor_give_back(&tiff->compressors, compressor);
    return ok;
}

static bool put_tile(void *context, int level_number, const gp_patch *planes, gp_error *error) {
    tiled_tiff *tiff = context;
    const tiled_level *level = &tiff->levels[level_number];
    const gp_tiff_tiling *tiling = &level->tiling;
    gp_shape shape = tiff->job.image->shape;
    int64_t plane = ((int64_t)planes->t * shape.z + planes->z) * shape.c + planes->c;
    int64_t across = GP_CEIL_DIV((int64_t)tiling->size.width, tiling->tile.width);
    int64_t index = plane / tiff->job.samples * tiling->tile_count +
                    planes->y / tiling->tile.height * across + planes->x / tiling->tile.width;
    uint8_t *tile = gp_thread_scratch(level->tile_bytes);
    if (!tile)
        return gp_fail_memory(error);
    fill_tile(tiff, level, planes, tile);
    if (tiff->compressed)
        return write_compressed(tiff, level->first_tile + index, tile, level->tile_bytes, error);
    return write_tile(tiff, level->first_tile + index, tile, level->tile_bytes,
                      level->first_byte + (uint64_t)index * level->tile_bytes, error);
}

static bool write_patches(gp_sink *sink, const gp_patch *patches, int count, gp_pool *pool,
                          gp_error *error) {
    return gp_pyramid_write(((tiled_tiff *)sink)->pyramid, patches, count, pool, error);
}

static bool write_directories(const tiled_tiff *tiff, lengths known, gp_text *buffer,
                              gp_error *error) {
    uint64_t at = GP_ROUND_UP(tiff->end, 2), page_end = at + known.first_page;
    gp_tiff_add_header(buffer, &tiff->form, at + known.smaller);
    if (!gp_tiff_flush(&tiff->form, buffer, &(uint64_t){0}, error))
        return false;
    for (int64_t page = 0; page < tiff->job.pages; page++, page_end += known.other_page) {
        bool is_last = page + 1 == tiff->job.pages;
        add_page(tiff, page, at, is_last ? 0 : page_end + known.smaller, buffer);
        if ((is_last || buffer->length >= DIRECTORY_BUFFER_BYTES) &&
            !gp_tiff_flush(&tiff->form, buffer, &at, error))
            return false;
    }
    return true;
}

static bool finish(gp_sink *sink, gp_error *error) {
    tiled_tiff *tiff = (tiled_tiff *)sink;
    gp_text buffer = {0};
    lengths known;
    bool ok = gp_pyramid_finish(tiff->pyramid, error) && settle_form(tiff, &known, error) &&
              write_directories(tiff, known, &buffer, error) && gp_outsink_finish(sink, error);
    gp_text_free(&buffer);
    return ok;
}

static void close_sink(gp_sink *sink) {
    tiled_tiff *tiff = (tiled_tiff *)sink;
    gp_pyramid_destroy(tiff->pyramid);
    gp_compressors_free(&tiff->compressors);
    gp_text_free(&tiff->form.metadata.description);
    gp_outfile_close(tiff->out.file);
    free(tiff->offsets);
    free(tiff->byte_counts);
    free(tiff);
}

static bool start(tiled_tiff *tiff, gp_error *error) {
    const gp_write_job *job = &tiff->job;
    tiff->offsets = calloc((size_t)tiff->tile_count, sizeof *tiff->offsets);
    tiff->byte_counts = calloc((size_t)tiff->tile_count, sizeof *tiff->byte_counts);
    tiff->pyramid = gp_pyramid_create(
        &(gp_pyramid_job){&tiff->sizes, job->image->dtype, job->samples, put_tile, tiff});
    if (!tiff->offsets || !tiff->byte_counts || !tiff->pyramid)
        return gp_fail_memory(error);
    gp_sink *sink = &tiff->out.sink;
    sink->chunk = gp_pyramid_unit(tiff->pyramid);
    sink->write = write_patches;
    sink->finish = finish;
    sink->close = close_sink;
    return tiff->compressed || gp_outfile_reserve(job->file, tiff->end, error);
}

gp_sink *gp_tiled_tiff_open(const char *path, const gp_image *image,
                            const gp_write_options *options, const gp_log *log, gp_error *error) {
    tiled_tiff *tiff = calloc(1, sizeof *tiff);
    if (!tiff) {
        gp_fail_memory(error);
        return NULL;
    }
    tiff->compressors = GP_COMPRESSORS(options->compression);
    bool opened = gp_outsink_open(&tiff->out, path, options, error);
    gp_write_job job = gp_write_job_of(&gp_encoding_ome, image, options);
    job.file = tiff->out.file;
    job.path = path;
    job.log = log;
    if (opened && lay_out(tiff, job, error) && start(tiff, error))
        return &tiff->out.sink;
    close_sink(&tiff->out.sink);
    return NULL;
}
