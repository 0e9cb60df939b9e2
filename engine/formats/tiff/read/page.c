#include "engine/formats/tiff/read/page.h"

#include "engine/formats/tiff/read/codec.h"
#include "engine/formats/tiff/read/jpeg2000.h"

#include <inttypes.h>
#include <stdio.h>
#include <tiff.h>

#define DAMAGED ": the file is damaged; copy or export it again"

static const uint64_t most_plane_pixels = (uint64_t)1 << 38, most_chunk_bytes = (uint64_t)1 << 33,
                      most_spare_bytes = 64 << 20;

/* For tags that hold a value for each sample, or one for all. */
static bool read_per_sample(const gp_ifd *ifd, gp_field_name name, gp_page_format *format,
                            uint32_t *value, gp_error *error) {
    uint64_t values[GP_IFD_BLOCK];
    int count = (int)GP_MIN(ifd->fields[name].count, GP_MIN(format->samples, GP_IFD_BLOCK));
    if (count == 0)
        return true;
    if (!gp_ifd_numbers(ifd, name, 0, count, values, error))
        return false;
    /* Zeiss stores a pair of depths behind an offset, though it would fit in the entry. */
    if (format->lsm && name == GP_FIELD_BITS && count == 2 && values[0] != values[1] &&
        ifd->fields[name].count == 2) {
        const uint8_t *pair =
            gp_infile_peek(ifd->file, values[0] | values[1] << 16, 4, "a tag's values", error);
        if (!pair)
            return false;
        gp_unpack_all(pair, 2, ifd->file->big_endian, 2, values);
    }
    for (int i = 1; i < count; i++)
        format->mixed |= values[i] != values[0];
    *value = (uint32_t)GP_MIN(values[0], UINT32_MAX);
    return true;
}

static bool read_subsampling(const gp_ifd *ifd, gp_page_format *format, gp_error *error) {
    uint64_t factors[2] = {2, 2};
    if (format->photometric != PHOTOMETRIC_YCBCR || format->samples != 3)
        return true;
    if (gp_ifd_has(ifd, GP_FIELD_SUBSAMPLING) &&
        !gp_ifd_numbers(ifd, GP_FIELD_SUBSAMPLING, 0, 2, factors, error))
        return false;
    format->subsampled = factors[0] != 1 || factors[1] != 1;
    return true;
}

static bool read_tags(const gp_ifd *ifd, gp_page_format *format, gp_error *error) {
    uint32_t new_type = 0, old_type = 0, fill_order = 0, planar = 0;
    format->tiled = gp_ifd_has(ifd, GP_FIELD_TILE_WIDTH);
    const struct {
        gp_field_name name;
        uint32_t *value;
    } tags[] = {
        {GP_FIELD_WIDTH, &format->width},
        {GP_FIELD_HEIGHT, &format->height},
        {GP_FIELD_DEPTH, &format->depth},
        {GP_FIELD_TILE_WIDTH, &format->chunk_width},
        {format->tiled ? GP_FIELD_TILE_HEIGHT : GP_FIELD_ROWS_PER_STRIP, &format->chunk_height},
        {GP_FIELD_SAMPLES, &format->samples},
        {GP_FIELD_COMPRESSION, &format->compression},
        {GP_FIELD_PREDICTOR, &format->predictor},
        {GP_FIELD_PHOTOMETRIC, &format->photometric},
        {GP_FIELD_NEW_SUBFILE_TYPE, &new_type},
        {GP_FIELD_SUBFILE_TYPE, &old_type},
        {GP_FIELD_FILL_ORDER, &fill_order},
        {GP_FIELD_PLANAR, &planar},
    };
    for (size_t i = 0; i < sizeof tags / sizeof *tags; i++)
        if (gp_ifd_has(ifd, tags[i].name) &&
            !gp_ifd_number(ifd, tags[i].name, tags[i].value, error))
            return false;
    format->planar = planar == PLANARCONFIG_SEPARATE && format->samples > 1;
    format->has_subifds = gp_ifd_has(ifd, GP_FIELD_SUBIFDS);
    format->reversed_bits = fill_order == FILLORDER_LSB2MSB;
    format->reduced = (new_type & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)) != 0 ||
                      old_type == OFILETYPE_REDUCEDIMAGE;
    return read_per_sample(ifd, GP_FIELD_BITS, format, &format->bits, error) &&
           read_per_sample(ifd, GP_FIELD_SAMPLE_FORMAT, format, &format->number, error) &&
           read_subsampling(ifd, format, error);
}

/* Settles what tags leave open, so that pages which decode alike compare equal. */
static void normalise(gp_page_format *format) {
    if (format->compression == 0)
        format->compression = COMPRESSION_NONE;
    if (format->number == SAMPLEFORMAT_VOID || format->number == 0)
        format->number = SAMPLEFORMAT_UINT;
    if (format->predictor == 0 || format->compression == COMPRESSION_NONE)
        format->predictor = PREDICTOR_NONE;
    if (format->compression == COMPRESSION_SGILOG || format->compression == COMPRESSION_SGILOG24) {
        format->number = SAMPLEFORMAT_IEEEFP;
        format->bits = 32;
    }
    if (gp_codec_of(format)->method == GP_BY_OPENJPEG) { /* gives whole pixels, unpacked */
        format->subsampled = false;
        if (format->bits > 0 && format->bits < 32)
            format->bits = format->bits <= 8 ? 8 : format->bits <= 16 ? 16 : 32;
    }
    if (format->tiled)
        return;
    format->chunk_width = format->width;
    if (format->chunk_height == 0 || format->chunk_height > format->height)
        format->chunk_height = format->height;
}

static bool check_sizes(const gp_page_format *format, gp_error *error) {
    const uint32_t sides[] = {format->width, format->height, format->chunk_width,
                              format->chunk_height};
    for (int i = 0; i < 4; i++)
        if (sides[i] == 0 || sides[i] > GP_LONGEST_SIDE)
            return gp_fail(error, GP_FAILED,
                           "its %s is given as %u x %u, where a side has 1 to %d pixels" DAMAGED,
                           i < 2 ? "size" : "tile size", sides[i & 2], sides[i | 1],
                           GP_LONGEST_SIDE);
    if ((uint64_t)format->width * format->height > most_plane_pixels)
        return gp_fail(error, GP_FAILED,
                       "its size is given as %u x %u, beyond the limit of 2^38 pixels" DAMAGED,
                       format->width, format->height);
    if (format->samples == 0 || format->samples > UINT16_MAX || format->bits == 0 ||
        format->bits > 128)
        return gp_fail(error, GP_FAILED, "a pixel is given as %u samples of %u bits" DAMAGED,
                       format->samples, format->bits);
    /* A small page may have tiles of the usual size, but a whole tile is always allocated. */
    uint64_t chunk_pixels = (uint64_t)format->chunk_width * format->chunk_height;
    if (chunk_pixels / 4 > (uint64_t)format->width * format->height &&
        gp_chunk_row_bytes(format) > most_spare_bytes / format->chunk_height)
        return gp_fail(error, GP_FAILED,
                       "its tiles of %u x %u are far larger than the page" DAMAGED,
                       format->chunk_width, format->chunk_height);
    return true;
}

typedef struct {
    const gp_page_format *format;
    gp_stored_page *page;
    uint64_t row_bytes;
    uint32_t expansion; /* the most bytes that one stored byte decodes to; 0 if unbounded */
    uint32_t across, column, top;
    uint64_t end; /* of the chunk before */
} chunk_walk;

static bool check_chunk(chunk_walk *walk, uint64_t index, uint64_t offset, uint64_t count,
                        gp_error *error) {
    const gp_page_format *format = walk->format;
    const gp_infile *file = walk->page->file;
    const char *noun = format->tiled ? "tile" : "strip";
    uint64_t needed = walk->row_bytes * GP_MIN(format->chunk_height, format->height - walk->top);
    if (++walk->column == walk->across) {
        walk->column = 0;
        walk->top += format->chunk_height;
        walk->top = walk->top < format->height ? walk->top : 0;
    }
    if (index == 0)
        walk->page->start = walk->end = offset;
    walk->page->flat &= offset == walk->end && count > 0;
    walk->end = offset + needed;

    if (count == 0 && format->tiled)
        return true;
    if (offset == 0 || count == 0)
        return gp_fail(error, GP_FAILED,
                       "%s %" PRIu64 " was never written: the file is unfinished; export it again",
                       noun, index + 1);
    bool loose = format->lsm && walk->expansion != 1;
    uint64_t stored = walk->expansion == 1 ? GP_MIN(needed, count) : loose ? 1 : count;
    if (!gp_infile_holds(file, offset, stored))
        return gp_infile_cut_short(file, "its pixels", error);
    if (walk->expansion && count < needed && count < needed / walk->expansion)
        return gp_fail(error, GP_FAILED,
                       "%s %" PRIu64 " has %" PRIu64 " bytes, too few for a page of %s" DAMAGED,
                       noun, index + 1, count, gp_page_label(format).text);
    return true;
}

static bool check_chunks(const gp_ifd *ifd, gp_page_format *format, gp_stored_page *page,
                         gp_error *error) {
    uint64_t total = gp_chunks_in_layer(format) * gp_page_layers(format);
    uint64_t listed = ifd->fields[GP_FIELD_OFFSETS].count;
    if (format->count_width)
        listed = GP_MIN(listed, ifd->fields[GP_FIELD_BYTE_COUNTS].count);
    if (listed < total)
        return gp_fail(
            error, GP_FAILED, "a page of %s needs %" PRIu64 " %s, but it lists %" PRIu64 DAMAGED,
            gp_page_label(format).text, total, format->tiled ? "tiles" : "strips", listed);
    chunk_walk walk = {.format = format,
                       .page = page,
                       .row_bytes = gp_chunk_row_bytes(format),
                       .expansion = format->subsampled ? 0 : gp_codec_of(format)->expansion,
                       .across = gp_chunks_across(format)};
    page->flat =
        walk.expansion == 1 && format->chunk_width == format->width && !format->reversed_bits;
    uint64_t offsets[GP_IFD_BLOCK], counts[GP_IFD_BLOCK];
    for (uint64_t first = 0; first < total; first += GP_IFD_BLOCK) {
        int block = (int)GP_MIN(total - first, GP_IFD_BLOCK);
        if (!gp_ifd_numbers(ifd, GP_FIELD_OFFSETS, first, block, offsets, error) ||
            (format->count_width &&
             !gp_ifd_numbers(ifd, GP_FIELD_BYTE_COUNTS, first, block, counts, error)))
            return false;
        for (int i = 0; i < block; i++) {
            if (!format->count_width)
                counts[i] = walk.expansion == 1 ? UINT64_MAX : ifd->file->size - offsets[i];
            if (!check_chunk(&walk, first + (uint64_t)i, offsets[i], counts[i], error))
                return false;
        }
    }
    return true;
}

bool gp_page_read(const gp_ifd *ifd, bool in_lsm, gp_page_format *format, gp_stored_page *page,
                  gp_error *error) {
    const gp_field *offsets = &ifd->fields[GP_FIELD_OFFSETS];
    const gp_field *counts = &ifd->fields[GP_FIELD_BYTE_COUNTS];
    *format = (gp_page_format){.samples = 1,
                               .bits = 1,
                               .photometric = PHOTOMETRIC_MINISBLACK,
                               .offset_width = offsets->width,
                               .count_width = counts->count ? counts->width : 0,
                               .lsm = in_lsm};
    *page = (gp_stored_page){.file = ifd->file,
                             .directory = ifd->offset,
                             .offsets_at = offsets->at,
                             .counts_at = counts->at};
    if (!read_tags(ifd, format, error))
        return false;
    /* Some cameras store a whole page as one strip, whatever RowsPerStrip says. */
    if (offsets->count == 1 && !format->tiled && format->compression <= COMPRESSION_NONE)
        format->chunk_height = format->height;
    normalise(format);
    return check_sizes(format, error) && check_chunks(ifd, format, page, error);
}

static bool is_known_type(const gp_page_format *format) {
    uint32_t bits = format->bits;
    if (format->number == SAMPLEFORMAT_IEEEFP)
        return bits == 16 || bits == 24 || bits == 32 || bits == 64;
    return format->number <= SAMPLEFORMAT_INT && (bits <= 32 || bits == 64);
}

static bool is_known_predictor(const gp_page_format *format) {
    uint32_t bits = format->bits;
    if (format->predictor == PREDICTOR_HORIZONTAL)
        return bits == 8 || bits == 16 || bits == 32 || bits == 64;
    if (format->predictor == PREDICTOR_FLOATINGPOINT)
        return bits % 8 == 0;
    return format->predictor == PREDICTOR_NONE;
}

bool gp_page_supported(const gp_page_format *format, gp_error *error) {
    if (format->mixed)
        return gp_fail(error, GP_FAILED,
                       "the samples of a pixel differ in type, which is not supported; export all "
                       "channels with one bit depth");
    if (!is_known_type(format))
        return gp_fail(error, GP_FAILED,
                       "%s samples are not supported; export real integers or floats",
                       gp_page_type_phrase(format).text);
    if (format->depth > 1)
        return gp_fail(error, GP_FAILED,
                       "a volume in one page (ImageDepth %u) is not supported; export a page for "
                       "each slice",
                       format->depth);
    if (gp_codec_of(format)->method == GP_BY_OPENJPEG && !gp_jpeg2000_supported(format, error))
        return false;
    if (!gp_codec_available(format))
        return gp_fail(error, GP_FAILED,
                       "the installed libtiff cannot decode compression %u (%s); export the file "
                       "with deflate or none",
                       format->compression, gp_codec_of(format)->name);
    if (gp_codec_of(format)->method != GP_BY_LIBTIFF_PAGE && !is_known_predictor(format))
        return gp_fail(error, GP_FAILED,
                       "predictor %u is not supported for %s samples; export the file without one",
                       format->predictor, gp_page_type_phrase(format).text);
    if (format->compression != COMPRESSION_NONE &&
        gp_chunk_row_bytes(format) * format->chunk_height > most_chunk_bytes)
        return gp_fail(error, GP_FAILED,
                       "a compressed strip or tile would decode to more than the limit of 8 GiB; "
                       "export the file with smaller ones");
    return true;
}

gp_page_box gp_chunk_box(const gp_page_format *format, uint64_t chunk) {
    uint32_t across = gp_chunks_across(format);
    gp_page_box place = {.top = (uint32_t)(chunk / across) * format->chunk_height,
                         .left = (uint32_t)(chunk % across) * format->chunk_width};
    place.rows = GP_MIN(format->chunk_height, format->height - place.top);
    place.columns = GP_MIN(format->chunk_width, format->width - place.left);
    return place;
}

bool gp_pages_alike(const gp_page_format *a, const gp_page_format *b) {
    return a->width == b->width && a->height == b->height && a->samples == b->samples &&
           a->bits == b->bits && a->number == b->number;
}

gp_phrase gp_page_type_phrase(const gp_page_format *format) {
    static const char *const kinds[] = {[SAMPLEFORMAT_UINT] = "uint",
                                        [SAMPLEFORMAT_INT] = "int",
                                        [SAMPLEFORMAT_IEEEFP] = "float",
                                        [SAMPLEFORMAT_COMPLEXINT] = "complexint",
                                        [SAMPLEFORMAT_COMPLEXIEEEFP] = "complex"};
    const char *kind = format->number <= SAMPLEFORMAT_COMPLEXIEEEFP ? kinds[format->number] : NULL;
    gp_phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%s%u", kind ? kind : "unknown", format->bits);
    return phrase;
}

gp_page_form gp_page_form_of(const gp_page_format *format) {
    return (gp_page_form){(int32_t)format->height, (int32_t)format->width, (int32_t)format->samples,
                          format->bits, gp_page_type_phrase(format)};
}

gp_phrase gp_page_label(const gp_page_format *format) {
    gp_page_form form = gp_page_form_of(format);
    return gp_page_form_phrase(&form);
}

bool gp_page_blame(const gp_stored_page *page, gp_error *error) {
    return gp_error_prefix(error, "%s: page %d: ", page->file->path, page->number);
}
