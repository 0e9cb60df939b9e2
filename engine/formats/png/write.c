#include "engine/formats/png/png.h"

#include "engine/formats/metadata/unicode.h"

#include <libdeflate.h>
#include <png.h>
#include <stdlib.h>
#include <string.h>

/* Higher levels take three times as long, for less than a tenth of the size. */
enum { LEVEL = 1, CHUNK_BYTES = 1 << 20 };

/* libdeflate takes all rows in one call, which cannot be cancelled. A larger picture goes through
 * libpng's slower stream, in constant memory. */
enum { MOST_BYTES_AT_ONCE = 64 << 20 };

typedef struct {
    const gp_write_job *job;
    const gp_picture *picture;
    gp_error *error;
    bool write_failed;
    char *provenance;
    uint8_t *memory;
    struct libdeflate_compressor *compressor;
} png_encoding;

static void on_error(png_structp png, png_const_charp message) {
    const png_encoding *to = png_get_error_ptr(png);
    if (!to->write_failed)
        gp_fail(to->error, GP_FAILED, "cannot write %s: %s", to->job->path, message);
    png_longjmp(png, 1);
}

static void on_warning(png_structp png, png_const_charp message) {
    (void)png, (void)message;
}

static void on_write(png_structp png, png_bytep data, size_t bytes) {
    png_encoding *to = png_get_io_ptr(png);
    to->write_failed = !gp_outfile_append(to->job->file, data, bytes, NULL, to->error);
    if (to->write_failed)
        png_error(png, "");
}

static void on_flush(png_structp png) {
    (void)png;
}

static void write_header(png_structp png, png_infop info, const png_encoding *to) {
    const gp_picture *picture = to->picture;
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_IHDR(png, info, (png_uint_32)picture->width, (png_uint_32)picture->height,
                 8 * (int)picture->sample_bytes,
                 picture->samples == 3 ? PNG_COLOR_TYPE_RGB : PNG_COLOR_TYPE_GRAY,
                 PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_text texts[] = {
        {.compression = PNG_TEXT_COMPRESSION_NONE, .key = "Software", .text = "gpipe " GP_VERSION},
        {.compression = PNG_ITXT_COMPRESSION_NONE, .key = "Description", .text = to->provenance}};
    png_set_text(png, info, texts, to->provenance ? 2 : 1);
    png_write_info(png, info);
}

/* Masks and labels are mostly like the row above. Textures do as well with the pixel to the left,
 * and then deflate sooner. */
static bool subtracts_row_above(const png_encoding *to) {
    return to->job->image->kind != GP_KIND_IMAGE;
}

static void subtract(uint8_t *out, const uint8_t *row, const uint8_t *guess, size_t bytes) {
    typedef uint8_t lanes __attribute__((vector_size(16)));
    size_t at = 0;
    for (lanes a, b; at + sizeof a <= bytes; at += sizeof a) {
        memcpy(&a, row + at, sizeof a);
        memcpy(&b, guess + at, sizeof b);
        a -= b;
        memcpy(out + at, &a, sizeof a);
    }
    for (; at < bytes; at++)
        out[at] = (uint8_t)(row[at] - guess[at]);
}

/* `spare` holds two rows, each with a pixel in front of it. */
static void filter_rows(const png_encoding *to, uint8_t *out, uint8_t *spare) {
    const gp_picture *picture = to->picture;
    size_t row_bytes = gp_picture_row_bytes(picture),
           pixel_bytes = row_bytes / (size_t)picture->width;
    size_t pitch = pixel_bytes + row_bytes;
    bool above = subtracts_row_above(to);
    memset(spare, 0, 2 * pitch);
    for (int32_t y = 0; y < picture->height; y++, out += row_bytes) {
        uint8_t *row = spare + (size_t)(y % 2) * pitch + pixel_bytes;
        const uint8_t *last_row = spare + (size_t)(1 - y % 2) * pitch + pixel_bytes;
        gp_picture_row(picture, y, row, to->error); /* which is in memory */
        *out++ = above ? PNG_FILTER_VALUE_UP : PNG_FILTER_VALUE_SUB;
        subtract(out, row, above ? last_row : row - pixel_bytes, row_bytes);
    }
}

static bool write_at_once(png_structp png, png_encoding *to, size_t filtered_bytes) {
    to->compressor = libdeflate_alloc_compressor(LEVEL);
    if (!to->compressor)
        return gp_fail_memory(to->error);
    size_t room = libdeflate_zlib_compress_bound(to->compressor, filtered_bytes);
    to->memory = malloc(filtered_bytes + GP_MAX(room, 4 * gp_picture_row_bytes(to->picture)));
    if (!to->memory)
        return gp_fail_memory(to->error);
    uint8_t *packed = to->memory + filtered_bytes;
    filter_rows(to, to->memory, packed);
    size_t bytes =
        libdeflate_zlib_compress(to->compressor, to->memory, filtered_bytes, packed, room);
    for (size_t at = 0; at < bytes; at += CHUNK_BYTES)
        png_write_chunk(png, (png_const_bytep) "IDAT", packed + at,
                        GP_MIN(bytes - at, (size_t)CHUNK_BYTES));
    png_write_chunk(png, (png_const_bytep) "IEND", NULL, 0);
    return true;
}

static bool write_by_rows(png_structp png, png_encoding *to) {
    to->memory = malloc(gp_picture_row_bytes(to->picture));
    if (!to->memory)
        return gp_fail_memory(to->error);
    png_set_compression_level(png, LEVEL);
    png_set_compression_buffer_size(png, CHUNK_BYTES);
    png_set_filter(png, PNG_FILTER_TYPE_BASE,
                   subtracts_row_above(to) ? PNG_FILTER_UP : PNG_FILTER_SUB);
    for (int32_t y = 0; y < to->picture->height; y++) {
        if (!gp_keep_going(to->error) || !gp_picture_row(to->picture, y, to->memory, to->error))
            return false;
        png_write_row(png, to->memory);
    }
    png_write_end(png, NULL);
    return true;
}

static bool encode(png_structp png, png_infop info, png_encoding *to) {
    if (setjmp(png_jmpbuf(png)))
        return false;
    png_set_write_fn(png, to, on_write, on_flush);
    write_header(png, info, to);
    size_t filtered_bytes = (size_t)to->picture->height * (1 + gp_picture_row_bytes(to->picture));
    return filtered_bytes <= MOST_BYTES_AT_ONCE && !to->picture->band
               ? write_at_once(png, to, filtered_bytes)
               : write_by_rows(png, to);
}

bool gp_png_write(const gp_write_job *job, const gp_picture *picture, gp_error *error) {
    gp_text provenance = {0};
    if (job->options->provenance)
        gp_unicode_add(&provenance, job->options->provenance);
    png_encoding to = {job, picture, error, .provenance = provenance.data};
    png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, &to, on_error, on_warning);
    png_infop info = png_create_info_struct(png);
    bool ok = info && !provenance.failed ? encode(png, info, &to) : gp_fail_memory(error);
    png_destroy_write_struct(&png, &info);
    libdeflate_free_compressor(to.compressor);
    free(to.memory);
    gp_text_free(&provenance);
    return ok;
}
