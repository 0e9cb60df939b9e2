#include "engine/formats/tiff/dialects/imagej_blocks.h"

#include "engine/formats/metadata/unicode.h"

#include <stdlib.h>
#include <string.h>

enum {
    LONGEST_LABEL = 1024,
    MOST_BLOCK_KINDS = 100,
    LUT_ENTRIES = 256,
    LUT_BYTES = 3 * LUT_ENTRIES
};
enum {
    MAGIC = 0x494A494A /* IJIJ */,
    LABELS = 0x6C61626C /* labl */,
    LUTS = 0x6C757473 /* luts */
};

typedef struct {
    const gp_ifd *ifd;
    uint64_t index, at;
} block_cursor;

static bool skip_block(block_cursor *cursor, uint64_t *length, gp_error *error) {
    if (!gp_ifd_numbers(cursor->ifd, GP_FIELD_IMAGEJ_COUNTS, cursor->index++, 1, length, error))
        return false;
    cursor->at += *length;
    return true;
}

/* The next block, or its first `most` bytes. */
static const uint8_t *next_block(block_cursor *cursor, size_t most, uint64_t *length,
                                 gp_error *error) {
    uint64_t at = cursor->at;
    if (!skip_block(cursor, length, error))
        return NULL;
    *length = GP_MIN(*length, most);
    return gp_infile_peek(cursor->ifd->file, at, *length, "ImageJ's metadata", error);
}

/* Moves to the first block of a kind, and counts them. The header lists kinds and their counts. */
static bool find_blocks(const gp_ifd *ifd, uint32_t kind, block_cursor *cursor, uint32_t *count,
                        gp_error *error) {
    *cursor = (block_cursor){ifd, 0, ifd->fields[GP_FIELD_IMAGEJ_DATA].at};
    *count = 0;
    if (!gp_ifd_has(ifd, GP_FIELD_IMAGEJ_COUNTS) || !gp_ifd_has(ifd, GP_FIELD_IMAGEJ_DATA))
        return true;
    uint64_t length, before = 0;
    const uint8_t *header = next_block(cursor, 4 + 8 * MOST_BLOCK_KINDS, &length, error);
    if (!header)
        return false;
    if (length < 4 || gp_infile_u32(ifd->file, header) != MAGIC)
        return true;
    for (uint64_t at = 4; at + 8 <= length && !*count; at += 8) {
        if (gp_infile_u32(ifd->file, header + at) == kind)
            *count = gp_infile_u32(ifd->file, header + at + 4);
        else
            before += gp_infile_u32(ifd->file, header + at + 4);
    }
    for (; *count && before > 0; before--)
        if (!skip_block(cursor, &length, error))
            return false;
    return true;
}

/* The first line of the next label; NULL on failure. */
static const char *next_label(block_cursor *cursor, gp_text *buffer, gp_error *error) {
    uint64_t length;
    const uint8_t *units = next_block(cursor, 2 * LONGEST_LABEL, &length, error);
    if (!units)
        return NULL;
    buffer->length = 0;
    gp_text_puts(buffer, "");
    gp_unicode_add_from_utf16(buffer, units, length / 2, cursor->ifd->file->big_endian);
    if (buffer->failed) {
        gp_fail_memory(error);
        return NULL;
    }
    buffer->data[strcspn(buffer->data, "\n")] = '\0';
    return buffer->data;
}

/* Labels name the channels if each channel keeps its own from the first slice to the second. */
bool gp_imagej_read_names(gp_reading *reading, gp_series *series, int64_t channels,
                          gp_error *error) {
    block_cursor cursor;
    uint32_t count;
    gp_text buffer = {0};
    bool ok = find_blocks(&reading->first, LABELS, &cursor, &count, error);
    series->names_are_titles = count <= channels;
    for (int64_t i = 0; ok && i < GP_MIN(count, 2 * channels); i++) {
        const char *label = next_label(&cursor, &buffer, error);
        ok = label && (i >= channels || gp_series_name(reading, series, label, error));
        if (ok && i >= channels && label[0] && strcmp(label, series->names[i - channels]) != 0) {
            series->name_count = 0;
            break;
        }
    }
    gp_text_free(&buffer);
    return ok;
}

/* A table is all reds, then all greens, then all blues. Only a ramp from black is one colour; a
 * table such as Fire, or an inverted one, is none. */
static gp_color color_of(const uint8_t *lut) {
    enum { ROUNDING = 2 };
    gp_color color = 0;
    for (const uint8_t *ramp = lut; ramp < lut + LUT_BYTES; ramp += LUT_ENTRIES) {
        int top = ramp[LUT_ENTRIES - 1];
        for (int i = 0; i < LUT_ENTRIES; i++)
            if (abs(ramp[i] - top * i / (LUT_ENTRIES - 1)) > ROUNDING)
                return GP_NO_COLOR;
        color = color << 8 | top;
    }
    return color;
}

/* A single channel's table is in TIFF's own tag, whose entries have 16 bits. */
static bool read_color_map(gp_reading *reading, gp_series *series, gp_error *error) {
    if (reading->first.fields[GP_FIELD_COLOR_MAP].count != LUT_BYTES)
        return true;
    uint8_t lut[LUT_BYTES];
    uint64_t entries[LUT_ENTRIES];
    for (int i = 0; i < LUT_BYTES; i++) {
        if (i % LUT_ENTRIES == 0 && !gp_ifd_numbers(&reading->first, GP_FIELD_COLOR_MAP,
                                                    (uint64_t)i, LUT_ENTRIES, entries, error))
            return false;
        lut[i] = (uint8_t)(entries[i % LUT_ENTRIES] >> 8);
    }
    return gp_series_color(reading, series, color_of(lut), error);
}

bool gp_imagej_read_colors(gp_reading *reading, gp_series *series, int64_t channels,
                           gp_error *error) {
    block_cursor cursor;
    uint32_t count;
    if (!find_blocks(&reading->first, LUTS, &cursor, &count, error))
        return false;
    if (count != channels)
        return channels > 1 || read_color_map(reading, series, error);
    for (uint32_t c = 0; c < count; c++) {
        uint64_t length;
        const uint8_t *lut = next_block(&cursor, LUT_BYTES, &length, error);
        if (!lut || !gp_series_color(reading, series,
                                     length == LUT_BYTES ? color_of(lut) : GP_NO_COLOR, error))
            return false;
    }
    return true;
}
