#include "engine/formats/czi/pixels.h"

#include "engine/formats/czi/jpegxr.h"

#include <string.h>
#include <zstd.h>
#include <zstd_errors.h>

/* A piece has the number of its tile in the high half, and that of its band in the low one. */
#define GAP UINT32_MAX
enum { BAND_BYTES = 1 << 20, ALPHA = 3 };

/* Buffers of the delivery. The stored bytes are done with before any sample is widened. */
enum { STORED_BUFFER, DECODED_BUFFER, JOINED_BUFFER, WIDENED_BUFFER = STORED_BUFFER };

/* The pixels of a subblock: in memory, or else in the file. */
typedef struct {
    const uint8_t *memory;
    uint64_t offset;
    size_t sample_bytes, samples;
    bool red_first;
} pixel_array;

typedef struct {
    const gp_stored_image *stored;
    const gp_patch *patch;
    gp_piece_wants *wants;
} finding;

static int32_t band_height(int32_t width, int pixel_bytes) {
    return (int32_t)GP_CEIL_DIV((int64_t)BAND_BYTES, (int64_t)width * pixel_bytes);
}

static int32_t piece_height(const gp_czi_subblock *subblock) {
    gp_czi_pixel_type pixel = gp_czi_pixel_type_of(subblock->pixel_type);
    return subblock->compression == GP_CZI_RAW
               ? band_height(subblock->stored_width, pixel.samples * pixel.type.bytes)
               : subblock->stored_height;
}

void gp_czi_describe_pieces(const gp_czi_scene *scene, gp_stored_image *stored) {
    const gp_czi_subblock *first = scene->mosaic.tiles[0].subblock;
    stored->piece = (gp_shape){.t = 1,
                               .z = 1,
                               .c = gp_czi_pixel_type_of(first->pixel_type).samples,
                               .y = GP_MIN(piece_height(first), first->stored_height),
                               .x = first->stored_width};
    if (first->deep_axis <= GP_C)
        stored->piece.size[first->deep_axis] *= first->depth;
    stored->compression = gp_czi_compression_name(first->compression);
    for (int32_t i = 1; i < scene->mosaic.count; i++)
        if (strcmp(gp_czi_compression_name(scene->mosaic.tiles[i].subblock->compression),
                   stored->compression) != 0)
            stored->compression = "mixed";
}

static int32_t plane_of(const gp_czi_scene *scene, const gp_patch *patch) {
    return gp_czi_plane_number(scene, patch->t, patch->z, scene->origins[patch->c].c);
}

static bool want_part(void *context, const gp_czi_tile *tile, gp_czi_box part) {
    const finding *job = context;
    const gp_czi_scene *scene = job->stored->state;
    int32_t width = part.right - part.left, top = tile ? tile->box.top : 0;
    int32_t rows =
        tile ? piece_height(tile->subblock) : band_height(width, job->stored->type.bytes);
    uint64_t number = tile ? (uint64_t)(tile - scene->mosaic.tiles) : GAP;
    for (int32_t y = part.top, height; y < part.bottom; y += height) {
        height = GP_MIN(rows - (y - top) % rows, part.bottom - y);
        if (!gp_piece_wants_add(job->wants, number << 32 | (uint64_t)((y - top) / rows), job->patch,
                                y, part.left, height, width))
            return false;
    }
    return true;
}

bool gp_czi_find(const gp_stored_image *stored, const gp_patch *patch, gp_piece_wants *wants) {
    const gp_czi_scene *scene = stored->state;
    gp_czi_box area = {patch->y, patch->x, patch->y + patch->height, patch->x + patch->width};
    return gp_czi_mosaic_cut(&scene->mosaic, plane_of(scene, patch), area, want_part,
                             &(finding){stored, patch, wants});
}

/* ZEN moves tiles in the directory alone when it stitches, so their places are not compared. */
static bool read_head(const gp_czi_subblock *listed, const gp_infile *file, gp_delivery *to,
                      gp_czi_head *head, gp_error *error) {
    uint8_t bytes[GP_CZI_MOST_HEAD_BYTES];
    size_t length = gp_czi_head_bytes(file, listed->position);
    if (!gp_delivery_read(to, listed->position, bytes, length, error) ||
        !gp_czi_head_parse(bytes, length, listed->position, head, error))
        return false;
    const gp_czi_subblock *own = &head->entry;
    if (own->pixel_type != listed->pixel_type || own->compression != listed->compression ||
        own->stored_height != listed->stored_height || own->stored_width != listed->stored_width ||
        own->depth != listed->depth)
        return gp_czi_damaged(error, "its size or type is not the one that the directory gives");
    return gp_infile_holds(file, head->data_offset, head->data_bytes) ||
           gp_infile_cut_short(file, "its pixels", error);
}

/* Blocks of a fixed length become vector instructions. */
static void join_bytes(uint8_t *restrict out, const uint8_t *restrict low,
                       const uint8_t *restrict high, size_t count) {
    enum { BLOCK = 16 };
    size_t i = 0;
    for (; i + BLOCK <= count; i += BLOCK)
        for (size_t j = i; j < i + BLOCK; j++) {
            out[2 * j] = low[j];
            out[2 * j + 1] = high[j];
        }
    for (; i < count; i++) {
        out[2 * i] = low[i];
        out[2 * i + 1] = high[i];
    }
}

/* The header of zstd1 is its length, and perhaps a chunk that says that all the low bytes of the
 * samples come before all the high ones. */
static bool decode_zstd(const gp_czi_subblock *subblock, const uint8_t *data, size_t bytes,
                        gp_delivery *to, pixel_array *pixels, gp_error *error) {
    bool headed = subblock->compression == GP_CZI_ZSTD1;
    size_t skipped = headed && bytes ? data[0] : 0, needed = gp_czi_subblock_bytes(subblock);
    if (headed && (bytes < 4 || (skipped != 1 && (skipped != 3 || data[1] != 1))))
        return gp_czi_damaged(error, "its zstd data has an unknown header");
    bool split = skipped == 3 && data[2] & 1;
    if (split && pixels->sample_bytes != 2)
        return gp_czi_damaged(error, "its bytes are split, though its samples are not of 16 bits");
    uint8_t *decoded = gp_delivery_buffer(to, DECODED_BUFFER, needed, error);
    if (!decoded)
        return false;
    size_t result = ZSTD_findFrameCompressedSize(data + skipped, bytes - skipped);
    if (!ZSTD_isError(result))
        result = ZSTD_decompress(decoded, needed, data + skipped, result);
    if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
        return gp_fail_memory(error);
    if (result != needed) {
        gp_phrase fault = {""};
        gp_phrase_add(&fault, "it cannot be decoded (%s)",
                      ZSTD_isError(result) ? ZSTD_getErrorName(result) : "too few pixels");
        return gp_czi_damaged(error, fault.text);
    }
    uint8_t *joined = split ? gp_delivery_buffer(to, JOINED_BUFFER, needed, error) : decoded;
    if (split && joined)
        join_bytes(joined, decoded, decoded + needed / 2, needed / 2);
    pixels->memory = joined;
    return joined != NULL;
}

static bool decode_jpegxr(const gp_czi_subblock *subblock, const uint8_t *data, size_t bytes,
                          gp_delivery *to, pixel_array *pixels, gp_error *error) {
    pixels->samples = GP_MIN(pixels->samples, (size_t)3);
    pixels->red_first = true;
    if ((int64_t)subblock->stored_height * subblock->depth > INT32_MAX / 2)
        return gp_czi_damaged(error, "it has more rows than a JPEG XR stream");
    gp_jpegxr_picture picture = {subblock->stored_height * subblock->depth, subblock->stored_width,
                                 gp_czi_pixel_type_of(subblock->pixel_type).type,
                                 (int)pixels->samples};
    void *decoded = gp_delivery_buffer(to, DECODED_BUFFER, gp_czi_subblock_bytes(subblock), error);
    pixels->memory = decoded;
    return decoded && gp_jpegxr_decode(data, bytes, picture, decoded, error);
}

static bool is_coded(int32_t compression, const uint8_t *data, size_t bytes) {
    if (compression == GP_CZI_JPEG_XR)
        return gp_jpegxr_is_stream(data, bytes);
    size_t skipped = compression == GP_CZI_ZSTD1 ? data[0] : 0;
    return skipped + 4 <= bytes && gp_unpack(data + skipped, 4, false) == ZSTD_MAGICNUMBER;
}

static bool open_pixels(const gp_czi_subblock *subblock, const gp_infile *file, gp_delivery *to,
                        pixel_array *pixels, gp_error *error) {
    gp_czi_head head;
    if (!read_head(subblock, file, to, &head, error))
        return false;
    gp_czi_pixel_type pixel = gp_czi_pixel_type_of(subblock->pixel_type);
    *pixels =
        (pixel_array){NULL, head.data_offset, (size_t)pixel.type.bytes, (size_t)pixel.samples};
    uint64_t needed = gp_czi_subblock_bytes(subblock);
    if (subblock->compression == GP_CZI_RAW)
        return head.data_bytes >= needed || gp_czi_damaged(error, "it holds too few pixels");
    uint8_t *data = gp_delivery_buffer(to, STORED_BUFFER, head.data_bytes, error);
    if (!data || !gp_delivery_read(to, head.data_offset, data, head.data_bytes, error))
        return false;
    /* Some tiles that claim to be compressed are not. */
    if (head.data_bytes == needed && !is_coded(subblock->compression, data, needed))
        return true;
    return (subblock->compression == GP_CZI_JPEG_XR ? decode_jpegxr : decode_zstd)(
        subblock, data, head.data_bytes, to, pixels, error);
}

/* For a channel of uint8 or uint16 in an image of a wider type. `at` is the part's first sample. */
static bool deliver_widened(const pixel_array *pixels, uint64_t at, size_t row_step,
                            const gp_patch *part, size_t wide_bytes, gp_delivery *to,
                            gp_error *error) {
    size_t step = pixels->samples * pixels->sample_bytes, width = (size_t)part->width;
    size_t span = (width - 1) * step + pixels->sample_bytes;
    uint8_t *wide = gp_delivery_buffer(to, WIDENED_BUFFER, width * wide_bytes + span, error);
    gp_patch row = *part;
    row.height = 1;
    for (int32_t y = 0; wide && y < part->height; y++, at += row_step) {
        uint8_t *staged = wide + width * wide_bytes;
        if (!pixels->memory && !gp_delivery_read(to, pixels->offset + at, staged, span, error))
            return false;
        const uint8_t *narrow = pixels->memory ? pixels->memory + at : staged;
        for (size_t x = 0; x < width; x++, narrow += step) {
            uint16_t value =
                pixels->sample_bytes == 1 ? *narrow : (uint16_t)gp_unpack(narrow, 2, false);
            float real = value;
            memcpy(wide + x * wide_bytes, wide_bytes == 2 ? (void *)&value : &real, wide_bytes);
        }
        row.data = (uint8_t *)part->data + (size_t)y * part->pitch_bytes;
        if (!gp_deliver(to, &row, wide, 0, wide_bytes, error))
            return false;
    }
    return wide != NULL;
}

static bool deliver_part(const gp_stored_image *stored, const gp_czi_tile *tile,
                         const pixel_array *pixels, const gp_patch *part, gp_delivery *to,
                         gp_error *error) {
    const gp_czi_scene *scene = stored->state;
    size_t sample = (size_t)scene->origins[part->c].sample, bytes = (size_t)stored->type.bytes;
    if (sample == ALPHA) { /* ZEN shows it as opaque, whatever it holds */
        static const uint8_t whole[2] = {255, 0};
        static const float real = 255;
        return gp_deliver_constant(to, part, bytes == 4 ? (const void *)&real : whole, error);
    }
    if (pixels->samples > 1 && !pixels->red_first)
        sample = 2 - sample;
    size_t step = pixels->samples * pixels->sample_bytes;
    size_t row_step = (size_t)tile->subblock->stored_width * step;
    uint64_t row =
        (uint64_t)(plane_of(scene, part) - tile->plane) * (uint64_t)tile->subblock->stored_height +
        (uint64_t)(part->y - tile->box.top);
    uint64_t at =
        row * row_step + (size_t)(part->x - tile->box.left) * step + sample * pixels->sample_bytes;
    if (pixels->sample_bytes != bytes)
        return deliver_widened(pixels, at, row_step, part, bytes, to, error);
    return pixels->memory
               ? gp_deliver(to, part, pixels->memory + at, row_step, step, error)
               : gp_deliver_from_file(to, part, pixels->offset + at, row_step, step, error);
}

bool gp_czi_fetch(const gp_stored_image *stored, uint64_t piece, const gp_patch *parts, int count,
                  gp_delivery *to, gp_error *error) {
    static const uint64_t zero = 0;
    const gp_czi_scene *scene = stored->state;
    const gp_czi_tile *tile = piece >> 32 == GAP ? NULL : &scene->mosaic.tiles[piece >> 32];
    pixel_array pixels;
    bool ok = !tile || open_pixels(tile->subblock, stored->container->file, to, &pixels, error);
    for (int i = 0; ok && i < count; i++)
        ok = tile ? deliver_part(stored, tile, &pixels, &parts[i], to, error)
                  : gp_deliver_constant(to, &parts[i], &zero, error);
    return ok || (tile && gp_czi_blame(tile->subblock->position, error));
}
