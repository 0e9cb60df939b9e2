#include "engine/formats/tiff/read/ifd.h"

#include "kernels/common/types.h"

#include <inttypes.h>
#include <string.h>
#include <tiff.h>

enum { MOST_ENTRIES = 4096 };

static const uint8_t type_widths[] = {
    [TIFF_BYTE] = 1,     [TIFF_ASCII] = 1,     [TIFF_SHORT] = 2,     [TIFF_LONG] = 4,
    [TIFF_RATIONAL] = 8, [TIFF_SBYTE] = 1,     [TIFF_UNDEFINED] = 1, [TIFF_SSHORT] = 2,
    [TIFF_SLONG] = 4,    [TIFF_SRATIONAL] = 8, [TIFF_FLOAT] = 4,     [TIFF_DOUBLE] = 8,
    [TIFF_IFD] = 4,      [TIFF_LONG8] = 8,     [TIFF_SLONG8] = 8,    [TIFF_IFD8] = 8,
};

/* Each entry is a field's name plus one. */
#define FIELD(tag, name) [(tag)-TIFFTAG_SUBFILETYPE] = (GP_FIELD_##name + 1)
static const uint8_t baseline_fields[] = {
    FIELD(TIFFTAG_SUBFILETYPE, NEW_SUBFILE_TYPE),
    FIELD(TIFFTAG_OSUBFILETYPE, SUBFILE_TYPE),
    FIELD(TIFFTAG_IMAGEWIDTH, WIDTH),
    FIELD(TIFFTAG_IMAGELENGTH, HEIGHT),
    FIELD(TIFFTAG_BITSPERSAMPLE, BITS),
    FIELD(TIFFTAG_COMPRESSION, COMPRESSION),
    FIELD(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC),
    FIELD(TIFFTAG_FILLORDER, FILL_ORDER),
    FIELD(TIFFTAG_IMAGEDESCRIPTION, DESCRIPTION),
    FIELD(TIFFTAG_STRIPOFFSETS, OFFSETS),
    FIELD(TIFFTAG_SAMPLESPERPIXEL, SAMPLES),
    FIELD(TIFFTAG_ROWSPERSTRIP, ROWS_PER_STRIP),
    FIELD(TIFFTAG_STRIPBYTECOUNTS, BYTE_COUNTS),
    FIELD(TIFFTAG_XRESOLUTION, X_RESOLUTION),
    FIELD(TIFFTAG_YRESOLUTION, Y_RESOLUTION),
    FIELD(TIFFTAG_PLANARCONFIG, PLANAR),
    FIELD(TIFFTAG_RESOLUTIONUNIT, RESOLUTION_UNIT),
    FIELD(TIFFTAG_SOFTWARE, SOFTWARE),
    FIELD(TIFFTAG_PREDICTOR, PREDICTOR),
    FIELD(TIFFTAG_COLORMAP, COLOR_MAP),
    FIELD(TIFFTAG_TILEWIDTH, TILE_WIDTH),
    FIELD(TIFFTAG_TILELENGTH, TILE_HEIGHT),
    FIELD(TIFFTAG_TILEOFFSETS, OFFSETS),
    FIELD(TIFFTAG_TILEBYTECOUNTS, BYTE_COUNTS),
    FIELD(TIFFTAG_SUBIFD, SUBIFDS),
    FIELD(TIFFTAG_SAMPLEFORMAT, SAMPLE_FORMAT),
};

static const struct {
    uint16_t tag;
    gp_field_name name;
} other_fields[] = {
    {TIFFTAG_YCBCRSUBSAMPLING, GP_FIELD_SUBSAMPLING},
    {TIFFTAG_IMAGEDEPTH, GP_FIELD_DEPTH},
    {33628, GP_FIELD_UIC1},
    {33629, GP_FIELD_UIC2},
    {34361, GP_FIELD_FLUOVIEW},
    {34412, GP_FIELD_LSM},
    {50838, GP_FIELD_IMAGEJ_COUNTS},
    {50839, GP_FIELD_IMAGEJ_DATA},
    {51123, GP_FIELD_MICROMANAGER},
};

/* -1 for a tag of no interest. */
static int field_of(unsigned tag) {
    if (tag - TIFFTAG_SUBFILETYPE < sizeof baseline_fields)
        return baseline_fields[tag - TIFFTAG_SUBFILETYPE] - 1;
    for (size_t i = 0; i < sizeof other_fields / sizeof *other_fields; i++)
        if (other_fields[i].tag == tag)
            return (int)other_fields[i].name;
    return -1;
}

bool gp_ifd_first(gp_infile *file, uint64_t *offset, gp_error *error) {
    if (file->size == 0)
        return gp_fail(error, GP_FAILED, "the file is empty; copy or export it again");
    uint8_t head[16] = {0};
    size_t length = (size_t)GP_MIN(file->size, sizeof head);
    const uint8_t *bytes = gp_infile_peek(file, 0, length, "its header", error);
    if (!bytes)
        return false;
    memcpy(head, bytes, length);
    file->big_endian = head[0] == 'M';
    uint64_t version = gp_unpack(head + 2, 2, file->big_endian);
    file->bigtiff = version == TIFF_VERSION_BIG;
    if (head[0] != head[1] || (head[0] != 'I' && head[0] != 'M') ||
        (version != TIFF_VERSION_CLASSIC && !file->bigtiff))
        return gp_fail(error, GP_FAILED,
                       "not a TIFF file; export it as TIFF or OME-TIFF, with Fiji for example");
    unsigned width = file->bigtiff ? 8 : 4;
    if (length < 2 * width)
        return gp_infile_cut_short(file, "its header", error);
    *offset = gp_unpack(head + width, width, file->big_endian);
    return *offset || gp_fail(error, GP_FAILED,
                              "the file has no pages: it was never finished; export it again");
}

/* `word` is the width of an entry's count and of its value. */
GP_INLINE void take_entry(gp_ifd *ifd, const uint8_t *entry, uint64_t at, unsigned word, bool big) {
    int name = field_of((unsigned)gp_unpack(entry, 2, big));
    uint16_t type = (uint16_t)gp_unpack(entry + 2, 2, big);
    if (name == GP_FIELD_DESCRIPTION && gp_ifd_has(ifd, name))
        name = GP_FIELD_SECOND_DESCRIPTION;
    if (name < 0 || gp_ifd_has(ifd, name))
        return;
    gp_field *field = &ifd->fields[name];
    field->type = type;
    field->width = type < sizeof type_widths ? type_widths[type] : 0;
    /* No file is as long as this bound, which keeps products with the count from overflowing. */
    field->count = GP_MIN(gp_unpack(entry + 4, word, big), (uint64_t)1 << 56);
    bool inside = field->count * field->width <= word;
    field->at = inside ? at + 4 + word : gp_unpack(entry + 4 + word, word, big);
}

GP_INLINE bool read_entries(gp_ifd *ifd, unsigned word, bool big, gp_error *error) {
    unsigned head = word == 8 ? 8 : 2, entry = 4 + 2 * word;
    const uint8_t *bytes = gp_infile_peek(ifd->file, ifd->offset, head, "its directory", error);
    if (!bytes)
        return false;
    uint64_t count = gp_unpack(bytes, head, big);
    if (count == 0 || count > MOST_ENTRIES || ifd->offset < 2 * word)
        return gp_fail(error, GP_FAILED,
                       "there is no directory at byte %" PRIu64
                       ": the file is damaged; copy or export it again",
                       ifd->offset);
    ifd->bytes = head + count * entry + word;
    bytes = gp_infile_peek(ifd->file, ifd->offset, ifd->bytes, "its directory", error);
    if (!bytes)
        return false;
    uint64_t end = ifd->bytes - word;
    for (uint64_t at = head; at < end; at += entry)
        take_entry(ifd, bytes + at, ifd->offset + at, word, big);
    ifd->next = gp_unpack(bytes + end, word, big);
    return true;
}

bool gp_ifd_read(const gp_infile *file, uint64_t offset, gp_ifd *ifd, gp_error *error) {
    *ifd = (gp_ifd){.file = file, .offset = offset};
    if (file->big_endian)
        return file->bigtiff ? read_entries(ifd, 8, true, error)
                             : read_entries(ifd, 4, true, error);
    return file->bigtiff ? read_entries(ifd, 8, false, error) : read_entries(ifd, 4, false, error);
}

void gp_unpack_all(const uint8_t *bytes, unsigned width, bool big_endian, int count,
                   uint64_t *values) {
    for (int i = 0; i < count; i++, bytes += width) {
        if (width == 4)
            values[i] = big_endian ? gp_unpack(bytes, 4, true) : gp_unpack(bytes, 4, false);
        else if (width == 8)
            values[i] = big_endian ? gp_unpack(bytes, 8, true) : gp_unpack(bytes, 8, false);
        else
            values[i] = width == 2 ? gp_unpack(bytes, 2, big_endian) : bytes[0];
    }
}

static bool is_whole(const gp_field *field) {
    return field->width && field->type != TIFF_RATIONAL && field->type != TIFF_SRATIONAL &&
           field->type != TIFF_FLOAT && field->type != TIFF_DOUBLE;
}

bool gp_ifd_numbers(const gp_ifd *ifd, gp_field_name name, uint64_t first, int count,
                    uint64_t *values, gp_error *error) {
    const gp_field *field = &ifd->fields[name];
    if (!is_whole(field) || first + (uint64_t)count > field->count) {
        gp_fail(error, GP_FAILED,
                "a tag has the wrong type or too few values: the file is damaged; copy or export "
                "it again");
        return false;
    }
    uint64_t at = GP_MIN(field->at, ifd->file->size) + first * field->width;
    const uint8_t *bytes =
        gp_infile_peek(ifd->file, at, (size_t)count * field->width, "a tag's values", error);
    if (bytes)
        gp_unpack_all(bytes, field->width, ifd->file->big_endian, count, values);
    return bytes != NULL;
}

bool gp_ifd_number(const gp_ifd *ifd, gp_field_name name, uint32_t *value, gp_error *error) {
    uint64_t wide = *value;
    if (gp_ifd_has(ifd, name) && !gp_ifd_numbers(ifd, name, 0, 1, &wide, error))
        return false;
    *value = (uint32_t)GP_MIN(wide, UINT32_MAX);
    return true;
}

bool gp_ifd_real(const gp_ifd *ifd, gp_field_name name, double *value, gp_error *error) {
    const gp_field *field = &ifd->fields[name];
    const gp_infile *file = ifd->file;
    if (!field->count || !field->width)
        return true;
    const uint8_t *bytes = gp_infile_peek(file, field->at, field->width, "a tag's values", error);
    if (!bytes)
        return false;
    if (is_whole(field)) {
        *value = (double)gp_unpack(bytes, field->width, file->big_endian);
    } else if (field->type == TIFF_DOUBLE) {
        *value = gp_infile_f64(file, bytes);
    } else if (field->type == TIFF_FLOAT) {
        uint32_t bits = gp_infile_u32(file, bytes);
        float single;
        memcpy(&single, &bits, sizeof single);
        *value = single;
    } else {
        uint32_t denominator = gp_infile_u32(file, bytes + 4);
        *value = denominator ? (double)gp_infile_u32(file, bytes) / denominator : 0;
    }
    return true;
}

const char *gp_ifd_text(const gp_ifd *ifd, gp_field_name name, gp_region *region, gp_error *error) {
    const gp_field *field = &ifd->fields[name];
    if (!field->count || field->width != 1)
        return "";
    return gp_infile_text(ifd->file, field->at, field->count, "its description", region, error);
}
