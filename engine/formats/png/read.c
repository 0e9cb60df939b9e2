/* Gives the stored values: a palette's indices, and no gamma, transparent colour or density. */
#include "engine/formats/png/png.h"

#include <inttypes.h>
#include <png.h>
#include <string.h>

enum { SIGNATURE_BYTES = 8, CHUNK_START_BYTES = 8, CRC_BYTES = 4, HEADER_BYTES = 13 };
enum { DEFLATE_BEST_RATIO = 1032, INPUT_BYTES = 256 << 10 };
enum { INPUT_BUFFER, ROW_BUFFER };

typedef struct {
    uint32_t width, height;
    int bits, channels;
    bool interlaced;
    uint64_t data_bytes; /* of all IDAT chunks */
    uint32_t frames;     /* of an animation; else 0 */
} png_header;

static uint32_t number_at(const uint8_t *bytes) {
    return (uint32_t)gp_unpack(bytes, 4, true);
}

static bool fail_damaged(gp_error *error, const char *why) {
    return gp_fail(error, GP_FAILED, "%s: the file is damaged; copy or export it again", why);
}

static bool read_header(const gp_infile *file, png_header *header, gp_error *error) {
    static const int channels[] = {[PNG_COLOR_TYPE_GRAY] = 1,
                                   [PNG_COLOR_TYPE_RGB] = 3,
                                   [PNG_COLOR_TYPE_PALETTE] = 1,
                                   [PNG_COLOR_TYPE_GRAY_ALPHA] = 2,
                                   [PNG_COLOR_TYPE_RGB_ALPHA] = 4};
    const uint8_t *chunk = gp_infile_peek(file, SIGNATURE_BYTES, CHUNK_START_BYTES + HEADER_BYTES,
                                          "its header", error);
    if (!chunk)
        return false;
    if (memcmp(chunk + 4, "CgBI", 4) == 0)
        return gp_fail(error, GP_FAILED,
                       "Apple's CgBI variant of PNG is not supported; export it as a plain PNG");
    const uint8_t *fields = chunk + CHUNK_START_BYTES;
    int bits = fields[8], color_type = fields[9];
    *header =
        (png_header){.width = number_at(fields),
                     .height = number_at(fields + 4),
                     .bits = bits,
                     .channels = color_type <= PNG_COLOR_TYPE_RGB_ALPHA ? channels[color_type] : 0,
                     .interlaced = fields[12] != PNG_INTERLACE_NONE};
    bool is_sound = memcmp(chunk + 4, "IHDR", 4) == 0 && header->channels && bits &&
                    16 % bits == 0 && GP_MAX(header->width, header->height) <= PNG_UINT_31_MAX;
    return is_sound || fail_damaged(error, "its header is not that of a PNG");
}

/* Going through to the last chunk shows a truncated file before any work is done. */
static bool walk_chunks(const gp_infile *file, png_header *header, gp_error *error) {
    for (uint64_t offset = SIGNATURE_BYTES;;) {
        const uint8_t *chunk =
            gp_infile_peek(file, offset, CHUNK_START_BYTES + CRC_BYTES, "its pixels", error);
        if (!chunk || !gp_keep_going(error))
            return false;
        uint32_t length = number_at(chunk);
        if (memcmp(chunk + 4, "IEND", 4) == 0)
            return true;
        if (memcmp(chunk + 4, "IDAT", 4) == 0)
            header->data_bytes += length;
        if (memcmp(chunk + 4, "acTL", 4) == 0)
            header->frames = number_at(chunk + CHUNK_START_BYTES);
        offset += CHUNK_START_BYTES + (uint64_t)length + CRC_BYTES;
    }
}

static bool index_png(gp_container *container, const gp_read_options *options, gp_error *error) {
    (void)options;
    png_header *header = container->index = GP_NEW(container->region, png_header, 1);
    if (!header)
        return gp_fail_memory(error);
    container->series_count = 1;
    if (!read_header(container->file, header, error) ||
        !walk_chunks(container->file, header, error))
        return false;
    double bytes = (double)header->width * header->height * header->channels * header->bits / 8;
    if (bytes <= (double)header->data_bytes * DEFLATE_BEST_RATIO)
        return true;
    gp_phrase why = {""};
    gp_phrase_add(&why, "its %" PRIu64 " bytes of pixels cannot hold a picture of %u x %u",
                  header->data_bytes, header->width, header->height);
    return fail_damaged(error, why.text);
}

static bool describe_png(gp_stored_image *stored, const gp_read_options *options, const gp_log *log,
                         gp_error *error) {
    (void)options, (void)error;
    const png_header *header = stored->container->index;
    stored->piece = stored->image.shape = (gp_shape){
        .size = {1, 1, header->channels, (int32_t)header->height, (int32_t)header->width}};
    stored->image.rgb = header->channels == 3;
    stored->image.opaque_rgba = header->channels == 4;
    stored->samples = header->channels;
    stored->type = (gp_sample_type){GP_SAMPLES_UNSIGNED, GP_CEIL_DIV(header->bits, 8), header->bits,
                                    .big_endian = true};
    stored->compression = "deflate";
    if (header->frames > 1)
        gp_log_say(log, GP_LOG_WARNING,
                   "it is an animation of %u frames, of which only the first is read; export it as "
                   "a TIFF stack to get all",
                   header->frames);
    return true;
}

typedef struct {
    const gp_stored_image *stored;
    const gp_patch *parts;
    int count;
    gp_delivery *to;
    gp_error *error;
    bool error_is_set;
    uint8_t *input;
    uint64_t next_offset; /* in the file, of what follows the input */
    size_t input_used, input_length;
} png_decoding;

static void on_error(png_structp png, png_const_charp message) {
    const png_decoding *decoding = png_get_error_ptr(png);
    if (!decoding->error_is_set && strcasestr(message, "memory"))
        gp_fail_memory(decoding->error);
    else if (!decoding->error_is_set)
        fail_damaged(decoding->error, message);
    png_longjmp(png, 1);
}

static void on_warning(png_structp png, png_const_charp message) {
    (void)png, (void)message;
}

static bool refill(png_decoding *decoding) {
    const gp_infile *file = decoding->stored->container->file;
    uint64_t offset = decoding->next_offset;
    if (offset == file->size)
        return gp_infile_cut_short(file, "its pixels", decoding->error);
    decoding->input_used = 0;
    decoding->input_length = (size_t)GP_MIN(file->size - offset, (uint64_t)INPUT_BYTES);
    decoding->next_offset += decoding->input_length;
    return gp_keep_going(decoding->error) &&
           gp_delivery_read(decoding->to, offset, decoding->input, decoding->input_length,
                            decoding->error);
}

static void on_read(png_structp png, png_bytep data, size_t bytes) {
    png_decoding *decoding = png_get_io_ptr(png);
    while (bytes) {
        if (decoding->input_used == decoding->input_length && !refill(decoding)) {
            decoding->error_is_set = true;
            png_error(png, "");
        }
        size_t taken = GP_MIN(bytes, decoding->input_length - decoding->input_used);
        memcpy(data, decoding->input + decoding->input_used, taken);
        decoding->input_used += taken;
        data += taken;
        bytes -= taken;
    }
}

/* Returns how many passes there are. */
static int start_rows(png_structp png, png_infop info) {
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_chunk_malloc_max(png, 0);
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, -1);
    png_set_check_for_invalid_index(png, 0);
    png_read_info(png, info);
    png_set_benign_errors(png, 0); /* a wrong checksum of the pixels is one */
    png_set_packing(png);
    int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    return passes;
}

/* Damage shows only in the checksums that follow the rows, so all rows are decoded. The first row
 * alone is asked for just to see whether the picture is opaque. */
static bool read_rows(png_structp png, png_infop info, png_decoding *decoding) {
    gp_shape shape = decoding->stored->image.shape;
    int32_t top = shape.y, bottom = 0;
    for (const gp_patch *part = decoding->parts; part < decoding->parts + decoding->count; part++) {
        top = GP_MIN(top, part->y);
        bottom = GP_MAX(bottom, part->y + part->height);
    }
    int passes = start_rows(png, info);
    size_t row_bytes = (size_t)shape.x * (size_t)shape.c * (size_t)decoding->stored->type.bytes;
    if (png_get_rowbytes(png, info) != row_bytes)
        png_error(png, "its header changed");
    size_t pitch = passes > 1 ? row_bytes : 0; /* interlaced rows are kept from pass to pass */
    uint8_t *rows = gp_delivery_buffer(
        decoding->to, ROW_BUFFER, (size_t)(bottom - top - 1) * pitch + row_bytes, decoding->error);
    if (!rows)
        return false;
    for (int pass = 1; pass <= passes; pass++) {
        for (int32_t y = 0; y < shape.y; y++) {
            uint8_t *row = y >= top && y < bottom ? rows + (size_t)(y - top) * pitch : NULL;
            png_read_row(png, row, NULL);
            if (!gp_keep_going(decoding->error) ||
                (row && pass == passes &&
                 !gp_deliver_row(decoding->to, decoding->parts, decoding->count, y, row, shape.c,
                                 decoding->error)))
                return false;
            if (pass == passes && bottom == 1 && shape.y > 1 && decoding->parts->c == 3)
                return true;
        }
    }
    png_read_end(png, NULL);
    return true;
}

static bool decode(png_structp png, png_infop info, png_decoding *decoding) {
    if (setjmp(png_jmpbuf(png)))
        return false;
    png_set_read_fn(png, decoding, on_read);
    return read_rows(png, info, decoding);
}

static bool fetch_png(const gp_stored_image *stored, uint64_t piece, const gp_patch *parts,
                      int count, gp_delivery *to, gp_error *error) {
    (void)piece;
    png_decoding decoding = {
        stored, parts, count,
        to,     error, .input = gp_delivery_buffer(to, INPUT_BUFFER, INPUT_BYTES, error)};
    png_structp png =
        png_create_read_struct(PNG_LIBPNG_VER_STRING, &decoding, on_error, on_warning);
    png_infop info = png_create_info_struct(png);
    bool ok = info && decoding.input ? decode(png, info, &decoding) : gp_fail_memory(error);
    png_destroy_read_struct(&png, &info, NULL);
    return ok;
}

const gp_container_format gp_png_container = {
    .name = "PNG", .index = index_png, .describe = describe_png, .fetch = fetch_png};
