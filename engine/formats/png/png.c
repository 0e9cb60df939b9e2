/* One picture. A stack becomes a contact sheet: its pages side by side, in rows, with no gaps, and
 * shrunk by the smallest whole factor that keeps the sheet within MOST_SHEET_SIDE. */
#include "engine/formats/metadata/unicode.h"
#include "engine/formats/pages.h"

#include <math.h>
#include <png.h>
#include <stdlib.h>

enum { MOST_SHEET_SIDE = 4096, ZLIB_LEVEL = 3, CHUNK_BYTES = 1 << 18 };

typedef struct {
    const gp_write_job *job;
    int64_t columns, rows, shrink, tile_width, tile_height;
    size_t sample_bytes, row_bytes;
    uint8_t *picture; /* as PNG holds it: interleaved, high byte first */
} sheet;

typedef struct {
    const sheet *sheet;
    const gp_write_page *pages;
} batch;

typedef struct {
    const gp_write_job *job;
    gp_error *error;
    bool write_failed;
} sink;

static const gp_encoding encoding;

static bool png_accepts(const gp_image *image, const gp_write_options *options, gp_error *error) {
    int64_t pages = gp_write_job_of(&encoding, image, options).pages;
    gp_dtype dtype = image->dtype;
    if (dtype == GP_F32 || dtype == GP_I16)
        return gp_fail(error, GP_INVALID,
                       "a PNG cannot hold %s; give 'dtype: uint16' to round the values, scale them "
                       "with a 'convert' node and its 'range', or save a .tif",
                       gp_dtype_names[dtype]);
    if (pages > (int64_t)MOST_SHEET_SIDE * MOST_SHEET_SIDE)
        return gp_fail(error, GP_INVALID,
                       "%lld planes are too many for a contact sheet; 'select' some of them",
                       (long long)pages);
    return true;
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
    out->sample_bytes = job->image->dtype == GP_U8 ? 1 : 2;
    out->row_bytes = out->columns * out->tile_width * job->samples * out->sample_bytes;
}

static bool png_open(const gp_write_job *job, void **state, gp_error *error) {
    sheet *out = *state = calloc(1, sizeof *out);
    if (!out)
        return gp_fail_memory(error);
    out->job = job;
    arrange(out);
    if (out->shrink > 1)
        gp_log_say(job->log, GP_LOG_NOTE, "%s: the contact sheet shows %lld planes at 1/%lld size",
                   job->path, (long long)job->pages, (long long)out->shrink);
    out->picture = calloc(out->rows * out->tile_height, out->row_bytes);
    return out->picture || gp_fail_memory(error);
}

GP_INLINE uint32_t sample_at(const void *plane, gp_dtype dtype, int64_t index) {
    if (dtype == GP_U8)
        return ((const uint8_t *)plane)[index];
    return dtype == GP_U16 ? ((const uint16_t *)plane)[index] : ((const uint32_t *)plane)[index];
}

/* The mean of a block; of masks and labels the maximum, so that thin lines and numbers survive. */
static uint32_t shrunk_sample(const sheet *out, const void *plane, int64_t column, int64_t row) {
    const gp_image *image = out->job->image;
    if (out->shrink == 1)
        return sample_at(plane, image->dtype, row * image->shape.x + column);
    int64_t left = column * out->shrink, right = GP_MIN(left + out->shrink, image->shape.x);
    int64_t top = row * out->shrink, bottom = GP_MIN(top + out->shrink, image->shape.y);
    uint64_t sum = 0, count = (right - left) * (bottom - top);
    uint32_t most = 0;
    for (int64_t y = top; y < bottom; y++)
        for (int64_t x = left; x < right; x++) {
            uint32_t value = sample_at(plane, image->dtype, y * image->shape.x + x);
            sum += value;
            most = GP_MAX(most, value);
        }
    return image->kind != GP_KIND_IMAGE || most > UINT16_MAX ? most : (sum + count / 2) / count;
}

static bool draw_tile(void *context, int64_t index, gp_error *error) {
    const batch *work = context;
    const sheet *out = work->sheet;
    const gp_write_page *page = &work->pages[index];
    int samples = out->job->samples;
    uint8_t *corner = out->picture +
                      page->index / out->columns * out->tile_height * out->row_bytes +
                      page->index % out->columns * (out->row_bytes / out->columns);
    for (int64_t y = 0; y < out->tile_height; y++) {
        uint8_t *at = corner + y * out->row_bytes;
        for (int64_t x = 0; x < out->tile_width; x++)
            for (int sample = 0; sample < samples; sample++) {
                uint32_t value = shrunk_sample(out, page->samples[sample], x, y);
                if (value > UINT16_MAX)
                    return gp_fail(error, GP_FAILED,
                                   "%s: %u does not fit the 16 bits of a PNG; save a .tif",
                                   out->job->path, value);
                if (out->sample_bytes == 2)
                    *at++ = value >> 8;
                *at++ = value;
            }
    }
    return true;
}

static bool png_put(void *state, const gp_write_page *pages, int count, gp_pool *pool,
                    gp_error *error) {
    return gp_pool_for(pool, count, draw_tile, &(batch){state, pages}, error);
}

static void on_error(png_structp png, png_const_charp message) {
    const sink *to = png_get_error_ptr(png);
    if (!to->write_failed)
        gp_fail(to->error, GP_FAILED, "cannot write %s: %s", to->job->path, message);
    png_longjmp(png, 1);
}

static void on_warning(png_structp png, png_const_charp message) {
    (void)png, (void)message;
}

static void on_write(png_structp png, png_bytep data, size_t bytes) {
    sink *to = png_get_io_ptr(png);
    to->write_failed = !gp_outfile_append(to->job->file, data, bytes, NULL, to->error);
    if (to->write_failed)
        png_error(png, "");
}

static void on_flush(png_structp png) {
    (void)png;
}

static void describe(png_structp png, png_infop info, const sheet *out, char *provenance) {
    png_set_IHDR(png, info, out->columns * out->tile_width, out->rows * out->tile_height,
                 8 * (int)out->sample_bytes,
                 out->job->samples == 3 ? PNG_COLOR_TYPE_RGB : PNG_COLOR_TYPE_GRAY,
                 PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_text texts[] = {
        {.compression = PNG_TEXT_COMPRESSION_NONE, .key = "Software", .text = "gpipe " GP_VERSION},
        {.compression = PNG_ITXT_COMPRESSION_NONE, .key = "Description", .text = provenance}};
    png_set_text(png, info, texts, provenance ? 2 : 1);
}

static bool encode(png_structp png, png_infop info, const sheet *out, char *provenance) {
    if (setjmp(png_jmpbuf(png)))
        return false;
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_compression_level(png, ZLIB_LEVEL);
    png_set_compression_buffer_size(png, CHUNK_BYTES);
    describe(png, info, out, provenance);
    png_write_info(png, info);
    for (int64_t y = 0; y < out->rows * out->tile_height; y++)
        png_write_row(png, out->picture + y * out->row_bytes);
    png_write_end(png, NULL);
    return true;
}

static bool png_finish(void *state, gp_error *error) {
    const sheet *out = state;
    gp_text provenance = {0};
    if (out->job->options->provenance)
        gp_unicode_add(&provenance, out->job->options->provenance);
    sink to = {.job = out->job, .error = error};
    png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, &to, on_error, on_warning);
    png_infop info = png_create_info_struct(png);
    png_set_write_fn(png, &to, on_write, on_flush);
    bool ok = info && !provenance.failed ? encode(png, info, out, provenance.data)
                                         : gp_fail_memory(error);
    png_destroy_write_struct(&png, &info);
    gp_text_free(&provenance);
    return ok;
}

static void png_close(void *state) {
    free(((sheet *)state)->picture);
    free(state);
}

static const gp_encoding encoding = {NULL, png_open, png_put, png_finish, png_close};

static gp_sink *open_sink(const char *path, const gp_image *image, const gp_write_options *options,
                          const gp_log *log, gp_error *error) {
    return gp_page_sink_open(&encoding, path, image, options, log, error);
}

const gp_format gp_format_png = {
    .name = "PNG",
    .endings = (const char *const[]){".png", NULL},
    .parameters = (const char *const[]){"dtype", NULL},
    .accepts = png_accepts,
    .open_sink = open_sink,
};
