/* ImageJ: lines of key=value in the description, and slice labels in a private tag. */
#include "engine/formats/metadata/units.h"
#include "engine/formats/tiff/read/dialect.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_LABEL = 1024, LABEL_ROOM = 3 * LONGEST_LABEL + 1, MOST_BLOCK_KINDS = 100 };
enum { MAGIC = 0x494A494A /* IJIJ */, LABELS = 0x6C61626C /* labl */ };

static const char *description_of(const gp_reading *reading) {
    for (int i = 0; i < 2; i++)
        if (strncmp(reading->descriptions[i], "ImageJ=", 7) == 0 ||
            strncmp(reading->descriptions[i], "SCIFIO=", 7) == 0)
            return reading->descriptions[i];
    return NULL;
}

static bool recognises(const gp_reading *reading) {
    return description_of(reading) != NULL;
}

/* What follows "key=", or NULL. */
static const char *find(const char *description, const char *key) {
    size_t length = strlen(key);
    for (const char *line = strchr(description, '\n'); line; line = strchr(line + 1, '\n'))
        if (strncmp(line + 1, key, length) == 0 && line[1 + length] == '=')
            return line + length + 2;
    return NULL;
}

static double real(const char *description, const char *key) {
    const char *value = find(description, key);
    return value ? strtod(value, NULL) : 0;
}

/* 1 if absent, 0 if it is no count. */
static int64_t count_of(const char *description, const char *key) {
    const char *value = find(description, key);
    return value ? gp_page_product(strtoll(value, NULL, 10), 1) : 1;
}

static char *put_utf8(char *out, uint32_t code) {
    int more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    *out++ = (char)(more ? 0xFF80U >> more | code >> 6 * more : code);
    while (more-- > 0)
        *out++ = (char)(0x80 | (code >> 6 * more & 0x3F));
    return out;
}

static bool is_escape(const char *text) {
    return text[0] == '\\' && text[1] == 'u' && strspn(text + 2, "0123456789abcdefABCDEF") >= 4;
}

/* A unit, in which Java's \uXXXX escapes stand for what is not ASCII. */
static double unit_of(const char *description, const char *key, double (*factor)(const char *),
                      double fallback) {
    const char *value = find(description, key);
    if (!value)
        return fallback;
    char name[40], *end = name;
    while (*value && *value != '\n' && end < name + sizeof name - 4) {
        if (is_escape(value)) {
            char digits[5] = {value[2], value[3], value[4], value[5]};
            end = put_utf8(end, (uint32_t)strtoul(digits, NULL, 16));
            value += 6;
        } else {
            *end++ = *value++;
        }
    }
    *end = '\0';
    return factor(name);
}

static bool calibrate(gp_reading *reading, const char *description, gp_calibration *calibration,
                      gp_error *error) {
    double x_um = unit_of(description, "unit", gp_unit_um, 0);
    double y_um = unit_of(description, "yunit", gp_unit_um, x_um);
    calibration->z_um =
        fabs(real(description, "spacing")) * unit_of(description, "zunit", gp_unit_um, x_um);
    calibration->frame_s =
        real(description, "finterval") * unit_of(description, "tunit", gp_unit_seconds, 1);
    if (x_um == 0 && y_um == 0 && find(description, "unit"))
        return true;
    return gp_plain_resolution(&reading->first, x_um, y_um, calibration, error);
}

/* The private tag is a header and then blocks, whose lengths are in a second tag. */
typedef struct {
    const gp_ifd *ifd;
    uint64_t index, at;
} block_cursor;

static bool next_block(block_cursor *cursor, uint64_t *at, uint64_t *length, gp_error *error) {
    if (!gp_ifd_numbers(cursor->ifd, GP_FIELD_IMAGEJ_COUNTS, cursor->index++, 1, length, error))
        return false;
    *at = cursor->at;
    cursor->at += *length;
    return true;
}

/* Moves to the first label, and counts them. */
static bool find_labels(block_cursor *cursor, uint32_t *count, gp_error *error) {
    const gp_infile *file = cursor->ifd->file;
    uint64_t at, length, before = 0;
    if (!next_block(cursor, &at, &length, error))
        return false;
    if (length < 4 || length > 4 + 8 * MOST_BLOCK_KINDS)
        return true;
    const uint8_t *header = gp_infile_peek(file, at, length, "ImageJ's metadata", error);
    if (!header)
        return false;
    if (gp_infile_u32(file, header) != MAGIC)
        return true;
    for (uint64_t kind = 4; kind + 8 <= length && !*count; kind += 8) {
        if (gp_infile_u32(file, header + kind) == LABELS)
            *count = gp_infile_u32(file, header + kind + 4);
        else
            before += gp_infile_u32(file, header + kind + 4);
    }
    for (; *count && before > 0; before--)
        if (!next_block(cursor, &at, &length, error))
            return false;
    return true;
}

/* The first line of a label, from UTF-16. */
static bool next_label(block_cursor *cursor, char label[LABEL_ROOM], gp_error *error) {
    const gp_infile *file = cursor->ifd->file;
    uint64_t at, length;
    if (!next_block(cursor, &at, &length, error))
        return false;
    size_t units = (size_t)GP_MIN(length / 2, LONGEST_LABEL);
    const uint8_t *bytes = gp_infile_peek(file, at, 2 * units, "ImageJ's metadata", error);
    if (!bytes)
        return false;
    for (size_t i = 0; i < units; i++) {
        uint32_t code = (uint32_t)gp_unpack(bytes + 2 * i, 2, file->big_endian);
        uint32_t low =
            i + 1 < units ? (uint32_t)gp_unpack(bytes + 2 * i + 2, 2, file->big_endian) : 0;
        if (code == '\n')
            break;
        if (code >> 10 == 0x36 && low >> 10 == 0x37) {
            code = 0x10000 + ((code & 0x3FF) << 10 | (low & 0x3FF));
            i++;
        }
        label = put_utf8(label, code >> 11 == 0x1B ? 0xFFFD : code);
    }
    *label = '\0';
    return true;
}

/* Labels name the channels if each channel keeps its own from the first slice to the second. */
static bool read_names(gp_reading *reading, gp_series *series, int64_t channels, gp_error *error) {
    block_cursor cursor = {&reading->first, 0, reading->first.fields[GP_FIELD_IMAGEJ_DATA].at};
    uint32_t count = 0;
    if (!gp_ifd_has(cursor.ifd, GP_FIELD_IMAGEJ_COUNTS) ||
        !gp_ifd_has(cursor.ifd, GP_FIELD_IMAGEJ_DATA))
        return true;
    if (!find_labels(&cursor, &count, error))
        return false;
    char label[LABEL_ROOM];
    for (int64_t i = 0; i < GP_MIN(count, 2 * channels); i++) {
        if (!next_label(&cursor, label, error))
            return false;
        if (i < channels && !gp_series_name(reading, series, label, strlen(label), error))
            return false;
        if (i >= channels && label[0] && strcmp(label, series->names[i - channels]) != 0) {
            series->name_count = 0;
            break;
        }
    }
    return true;
}

static bool take_pages(gp_reading *reading, gp_series *series, int64_t promised, gp_error *error) {
    const gp_stored_page *first = reading->full_pages[0];
    if (promised == reading->full_count) {
        series->pages = reading->full_pages;
        series->page_count = reading->full_count;
        return true;
    }
    /* Past 4 GiB, ImageJ writes only the first directory. */
    if (reading->indexed->page_count == 1 && gp_page_is_followed(first))
        return gp_series_repeat(reading, series, first, promised, error);
    return gp_reading_disagrees(reading,
                                "ImageJ's description promises %" PRId64 " pages, but there are %d",
                                promised, reading->full_count);
}

/* `order` is tifffile's addition, and lists the fastest axis first. */
static void add_dimensions(const char *description, const int64_t sizes[3], gp_series *series) {
    const char *order = find(description, "order");
    gp_axis axes[3] = {GP_T, GP_Z, GP_C};
    unsigned seen = 0;
    for (int i = 0; order && i < 3 && order[i]; i++) {
        const char *letter = memchr(GP_AXIS_LETTERS, tolower((unsigned char)order[i]), 3);
        axes[2 - i] = letter ? (gp_axis)(letter - GP_AXIS_LETTERS) : GP_Y;
        seen |= 1U << axes[2 - i];
    }
    for (int i = 0; i < 3; i++) {
        gp_axis axis = seen == 7 ? axes[i] : (gp_axis)i;
        gp_series_add(series, axis, sizes[axis]);
    }
}

static bool read_imagej(gp_reading *reading, gp_series *series, gp_error *error) {
    const char *description = description_of(reading);
    if (!calibrate(reading, description, &series->calibration, error))
        return false;
    int64_t samples = reading->full_pages[0]->format->samples;
    int64_t sizes[3] = {count_of(description, "frames"), count_of(description, "slices"),
                        count_of(description, "channels")};
    int64_t images = count_of(description, "images");
    int64_t pictures = gp_page_product(sizes[GP_T], sizes[GP_Z]);
    /* Some writers count the colours of a page as channels. */
    bool one_directory = reading->full_count == 1 && gp_page_is_followed(reading->full_pages[0]);
    if (samples > 1 && sizes[GP_C] == samples &&
        pictures == (one_directory ? images : reading->full_count)) {
        sizes[GP_C] = 1;
        images = pictures;
    }
    int64_t product = gp_page_product(pictures, sizes[GP_C]);
    if (product == 0 || images == 0 || (product > 1 && images > 1 && product != images))
        return gp_reading_disagrees(reading,
                                    "ImageJ's description has %" PRId64 " images, but %" PRId64
                                    " frames of %" PRId64 " slices and %" PRId64 " channels",
                                    images, sizes[GP_T], sizes[GP_Z], sizes[GP_C]);
    if (product == 1 && images == 1 && reading->full_count > 1)
        return true;
    if (product == 1)
        gp_series_add(series, GP_UNLABELLED, images);
    add_dimensions(description, sizes, series);
    if (!take_pages(reading, series, GP_MAX(product, images), error))
        return false;
    bool channels_fastest =
        sizes[GP_C] == 1 || series->dimensions[series->dimension_count - 1].axis == GP_C;
    if (samples == 1 && channels_fastest && !read_names(reading, series, sizes[GP_C], error)) {
        series->name_count = 0;
        gp_reading_skips(reading, "the channel names", error);
    }
    return true;
}

const gp_dialect gp_dialect_imagej = {"ImageJ TIFF", recognises, read_imagej};
