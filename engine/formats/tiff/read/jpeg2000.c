#include "engine/formats/tiff/read/jpeg2000.h"

#include "engine/formats/tiff/read/libtiff.h"

#include <tiff.h>

bool gp_jpeg2000_is_ycbcr(const gp_page_format *format) {
    return gp_page_interleave(format) == 3 &&
           (format->compression == GP_JPEG2000_YCBCR || format->photometric == PHOTOMETRIC_YCBCR);
}

#ifndef GP_HAVE_OPENJPEG

bool gp_jpeg2000_supported(const gp_page_format *format, gp_error *error) {
    return gp_fail(
        error, GP_FAILED,
        "compression %u is JPEG 2000, and this gpipe was built without OpenJPEG; install "
        "libopenjp2-7-dev and build it again, or export the file with deflate or none",
        format->compression);
}

bool gp_jpeg2000_decode(const gp_page_format *format, gp_page_box place, const uint8_t *stored,
                        size_t stored_bytes, uint8_t *out, gp_error *error) {
    (void)place, (void)stored, (void)stored_bytes, (void)out;
    return gp_jpeg2000_supported(format, error);
}

#else

#include <openjpeg.h>
#include <stdio.h>
#include <string.h>

bool gp_jpeg2000_supported(const gp_page_format *format, gp_error *error) {
    if (format->number != SAMPLEFORMAT_IEEEFP && format->bits <= 32 &&
        format->predictor == PREDICTOR_NONE)
        return true;
    return gp_fail(error, GP_FAILED,
                   "JPEG 2000 is not supported for %s samples%s; export the file with deflate or "
                   "none",
                   gp_page_type_phrase(format).text,
                   format->predictor == PREDICTOR_NONE ? "" : " with a predictor");
}

typedef struct {
    const gp_page_format *format;
    gp_page_box place;
    const uint8_t *stored;
    size_t size, position;
    bool boxed; /* a JP2 file, and no bare code stream */
    gp_phrase fault;
} chunk;

static OPJ_SIZE_T read_bytes(void *data, OPJ_SIZE_T wanted, void *context) {
    chunk *from = context;
    size_t bytes = GP_MIN(wanted, from->size - from->position);
    memcpy(data, from->stored + from->position, bytes);
    from->position += bytes;
    return bytes ? bytes : (OPJ_SIZE_T)-1;
}

static OPJ_BOOL seek_to(OPJ_OFF_T position, void *context) {
    chunk *from = context;
    if ((uint64_t)position > from->size)
        return OPJ_FALSE;
    from->position = (size_t)position;
    return OPJ_TRUE;
}

static OPJ_OFF_T skip_bytes(OPJ_OFF_T bytes, void *context) {
    return seek_to((OPJ_OFF_T)(((chunk *)context)->position + (uint64_t)bytes), context) ? bytes
                                                                                         : -1;
}

static void on_error(const char *message, void *context) {
    gp_phrase *fault = &((chunk *)context)->fault;
    if (!fault->text[0])
        gp_phrase_add(fault, "%.*s", (int)strcspn(message, "\n"), message);
}

static bool reject(chunk *from, const char *reason) {
    on_error(reason, from);
    return false;
}

/* A chunk at the edge of the page may be cut off there. */
static bool has_size(chunk *from, uint64_t width, uint64_t height, uint64_t samples) {
    const gp_page_format *format = from->format;
    return (samples == gp_page_interleave(format) && width >= from->place.columns &&
            width <= format->chunk_width && height >= from->place.rows &&
            height <= format->chunk_height) ||
           reject(from, "its size is not the one in the tags");
}

/* OpenJPEG allocates for all the tiles and components that a header claims, so its SIZ segment is
 * checked first. */
static bool is_plausible(chunk *from) {
    enum { RIGHT, BOTTOM, LEFT, TOP, TILE_WIDTH, TILE_HEIGHT, SIZES };
    enum { SIZES_AT = 8, COMPONENTS_AT = 40, LEAST_TILE_BYTES = 14 };
    const uint8_t *start = memmem(from->stored, from->size, "\xFF\x4F\xFF\x51", 4);
    if (!start || from->stored + from->size - start < COMPONENTS_AT + 2)
        return reject(from, "it holds no JPEG 2000 code stream");
    from->boxed = start > from->stored;
    uint64_t sizes[SIZES];
    gp_unpack_all(start + SIZES_AT, 4, true, SIZES, sizes);
    uint64_t width = sizes[RIGHT] - sizes[LEFT], height = sizes[BOTTOM] - sizes[TOP];
    if (!has_size(from, width, height, gp_unpack(start + COMPONENTS_AT, 2, true)))
        return false;
    uint64_t tiles = GP_CEIL_DIV(width, GP_MAX(sizes[TILE_WIDTH], 1)) *
                     GP_CEIL_DIV(height, GP_MAX(sizes[TILE_HEIGHT], 1));
    return tiles <= from->size / LEAST_TILE_BYTES || reject(from, "it is cut short");
}

static bool fits(chunk *from, const opj_image_t *image) {
    for (uint32_t i = 0; i < image->numcomps; i++) {
        const opj_image_comp_t *component = &image->comps[i];
        if (component->prec > from->format->bits || !component->w || !component->h)
            return reject(from, "its samples are not the ones in the tags");
    }
    return has_size(from, image->x1 - image->x0, image->y1 - image->y0, image->numcomps);
}

/* Bio-Formats gives RGB the code of Aperio's YCbCr. Its encoder names itself in a comment. */
static bool is_by_bioformats(const chunk *from) {
    enum { HEADER_BYTES = 1024 };
    static const char comment[] = "Created by: JJ2000";
    return memmem(from->stored, GP_MIN(from->size, HEADER_BYTES), comment, strlen(comment));
}

/* A code stream with a colour transform of its own decodes to RGB, whatever the tags say. */
static bool holds_ycbcr(const chunk *from, const opj_image_t *image, bool transformed) {
    if (image->numcomps != 3 || transformed || image->comps->sgnd)
        return false;
    OPJ_COLOR_SPACE stated = from->boxed ? image->color_space : OPJ_CLRSPC_UNSPECIFIED;
    return image->comps[1].dx > image->comps->dx || image->comps[1].dy > image->comps->dy ||
           stated == OPJ_CLRSPC_SYCC ||
           (stated != OPJ_CLRSPC_SRGB && gp_jpeg2000_is_ycbcr(from->format) &&
            !is_by_bioformats(from));
}

GP_INLINE void put_sample(uint8_t *row, size_t at, uint32_t bits, int32_t value) {
    if (bits == 8)
        row[at] = (uint8_t)value;
    else if (bits == 16)
        memcpy(row + 2 * at, &(uint16_t){(uint16_t)value}, 2);
    else
        memcpy(row + 4 * at, &value, 4);
}

/* A subsampled component repeats its samples. */
static const int32_t *row_of(const opj_image_comp_t *component, uint32_t y) {
    return component->data + (size_t)GP_MIN(y / component->dy, component->h - 1) * component->w;
}

GP_INLINE int32_t sample_of(const opj_image_comp_t *component, const int32_t *row, uint32_t x) {
    return row[GP_MIN(component->dx > 1 ? x / component->dx : x, component->w - 1)];
}

static void copy_row(const chunk *from, const opj_image_t *image, uint32_t y, uint8_t *out) {
    size_t samples = image->numcomps;
    for (size_t i = 0; i < samples; i++) {
        const int32_t *row = row_of(&image->comps[i], y);
        for (uint32_t x = 0; x < from->place.columns; x++)
            put_sample(out, x * samples + i, from->format->bits,
                       sample_of(&image->comps[i], row, x));
    }
}

/* The full range, as in JFIF. */
static void convert_row(const chunk *from, const opj_image_t *image, uint32_t y, uint8_t *out) {
    const opj_image_comp_t *parts = image->comps;
    const int32_t *rows[] = {row_of(parts, y), row_of(parts + 1, y), row_of(parts + 2, y)};
    double middle = (double)((uint64_t)1 << parts->prec) / 2, top = 2 * middle - 1;
    for (uint32_t x = 0; x < from->place.columns; x++) {
        double luma = sample_of(parts, rows[0], x) + 0.5;
        double blue = sample_of(parts + 1, rows[1], x) - middle;
        double red = sample_of(parts + 2, rows[2], x) - middle;
        const double rgb[] = {luma + 1.402 * red, luma - 0.344136 * blue - 0.714136 * red,
                              luma + 1.772 * blue};
        for (size_t i = 0; i < 3; i++)
            put_sample(out, 3 * (size_t)x + i, from->format->bits,
                       (int32_t)GP_MIN(GP_MAX(rgb[i], 0), top));
    }
}

static bool deliver(chunk *from, opj_codec_t *codec, const opj_image_t *image, uint8_t *out) {
    for (uint32_t i = 0; i < image->numcomps; i++)
        if (!image->comps[i].data)
            return reject(from, "a component is missing");
    opj_codestream_info_v2_t *coding = opj_get_cstr_info(codec);
    if (!coding)
        return false;
    bool ycbcr = holds_ycbcr(from, image, coding->m_default_tile_info.mct != 0);
    opj_destroy_cstr_info(&coding);
    for (uint32_t y = 0; y < from->place.rows; y++)
        (ycbcr ? convert_row : copy_row)(from, image, y,
                                         out + y * gp_chunk_row_bytes(from->format));
    return true;
}

static bool decode(chunk *from, opj_codec_t *codec, opj_stream_t *stream, uint8_t *out) {
    opj_stream_set_user_data(stream, from, NULL);
    opj_stream_set_user_data_length(stream, from->size);
    opj_stream_set_read_function(stream, read_bytes);
    opj_stream_set_seek_function(stream, seek_to);
    opj_stream_set_skip_function(stream, skip_bytes);
    opj_set_error_handler(codec, on_error, from);
    opj_dparameters_t parameters;
    opj_set_default_decoder_parameters(&parameters);
    opj_image_t *image = NULL;
    bool ok = opj_setup_decoder(codec, &parameters) && opj_read_header(stream, codec, &image) &&
              fits(from, image) && opj_decode(codec, stream, image);
    /* A palette changes the components as they are decoded. */
    ok = ok && fits(from, image) && deliver(from, codec, image, out);
    opj_image_destroy(image);
    return ok;
}

bool gp_jpeg2000_decode(const gp_page_format *format, gp_page_box place, const uint8_t *stored,
                        size_t stored_bytes, uint8_t *out, gp_error *error) {
    chunk from = {format, place, stored, stored_bytes};
    if (!is_plausible(&from))
        return gp_fail_decoding(error, from.fault.text);
    opj_codec_t *codec = opj_create_decompress(from.boxed ? OPJ_CODEC_JP2 : OPJ_CODEC_J2K);
    opj_stream_t *stream = opj_stream_create(GP_MIN(stored_bytes, OPJ_J2K_STREAM_CHUNK_SIZE), true);
    bool ok = codec && stream && decode(&from, codec, stream, out);
    opj_stream_destroy(stream);
    opj_destroy_codec(codec);
    if (!codec || !stream)
        return gp_fail_memory(error);
    return ok || gp_fail_decoding(error, from.fault.text[0] ? from.fault.text
                                                            : "OpenJPEG gives no reason");
}

#endif
