/* ImageJ: lines of key=value in the description. Bio-Formats and SCIFIO write them too, each with
 * habits of its own. */
#include "engine/formats/metadata/unicode.h"
#include "engine/formats/tiff/dialects/imagej_blocks.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <tiff.h>

enum { LONGEST_UNIT = 64 };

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
    return value ? gp_decimal(value) : 0;
}

/* 1 if absent, 0 if it is no count. */
static int64_t count_of(const char *description, const char *key) {
    const char *value = find(description, key);
    return value ? gp_page_product(strtoll(value, NULL, 10), 1) : 1;
}

static bool is_escape(const char *text) {
    bool valid = text[0] == '\\' && text[1] == 'u';
    for (int i = 2; valid && i < 6; i++)
        valid = isxdigit((unsigned char)text[i]);
    return valid;
}

/* The size of the unit that starts `value`, which may be NULL. In it, Java's \uXXXX escapes stand
 * for what is not ASCII. */
static double unit_at(gp_reading *reading, const char *value, gp_step_kind kind, double fallback) {
    if (!value)
        return fallback;
    gp_text name = {0};
    while (!strchr(",\r\n", *value) && name.length < LONGEST_UNIT && !name.failed) {
        int length = is_escape(value) ? 6 : gp_utf8_length(value);
        if (length == 6) {
            unsigned long code =
                strtoul((char[5]){value[2], value[3], value[4], value[5]}, NULL, 16);
            gp_unicode_add_from_utf16(&name, (uint8_t[]){code >> 8, code & 0xFF}, 1, true);
        } else {
            gp_text_add(&name, value, (size_t)length);
        }
        value += length;
    }
    double size = gp_reading_unit(reading, kind, gp_text_string(&name), 0);
    gp_text_free(&name);
    return size;
}

/* The item after this one in a line's list; NULL at its end. */
static const char *next_item(const char *item) {
    item = item ? item + strcspn(item, ",\n") : "";
    return *item == ',' ? item + 1 : NULL;
}

/* GP_AXES for one of SCIFIO's axes that gpipe lacks. */
static gp_axis scifio_axis(const char *item) {
    static const char *const names[GP_AXES] = {"Time", "Z", "Channel", "Y", "X"};
    size_t length = strcspn(item, ",\r\n");
    gp_axis axis = GP_T;
    while (axis < GP_AXES &&
           (strlen(names[axis]) != length || strncmp(item, names[axis], length) != 0))
        axis++;
    return axis;
}

/* SCIFIO lists its axes, with a scale and a unit for each. Its resolution tags are in pixels per
 * centimetre, whatever `unit` says. */
static bool calibrate_scifio(gp_reading *reading, const char *description,
                             gp_calibration *calibration, gp_error *error) {
    const char *name = find(description, "axes"), *scale = find(description, "scales");
    const char *unit = find(description, "units");
    if (!name || !scale || !unit)
        return gp_plain_resolution(reading, &reading->first, 0, 0, calibration, error);
    double *steps[GP_AXES + 1] = {&calibration->frame_s, &calibration->z_um, NULL,
                                  &calibration->y_um, &calibration->x_um};
    for (; name && scale && unit;
         name = next_item(name), scale = next_item(scale), unit = next_item(unit)) {
        gp_axis axis = scifio_axis(name);
        gp_step_kind kind = axis == GP_T ? GP_STEP_FRAME : axis == GP_Z ? GP_STEP_Z : GP_STEP_PIXEL;
        if (steps[axis])
            *steps[axis] = fabs(strtod(scale, NULL)) * unit_at(reading, unit, kind, 0);
    }
    return true;
}

static bool is_scifio(const char *description) {
    return description[0] == 'S';
}

static bool calibrate(gp_reading *reading, const char *description, gp_calibration *calibration,
                      gp_error *error) {
    double x_um = unit_at(reading, find(description, "unit"), GP_STEP_PIXEL, 0);
    double y_um = unit_at(reading, find(description, "yunit"), GP_STEP_PIXEL, x_um);
    double spacing = fabs(real(description, "spacing")), interval = real(description, "finterval");
    if (spacing > 0)
        calibration->z_um = spacing * unit_at(reading, find(description, "zunit"), GP_STEP_Z, x_um);
    if (interval > 0)
        calibration->frame_s =
            interval * unit_at(reading, find(description, "tunit"), GP_STEP_FRAME, 1);
    if (is_scifio(description) && (x_um > 0 || find(description, "scales")))
        return calibrate_scifio(reading, description, calibration, error);
    if (x_um == 0 && y_um == 0 && find(description, "unit"))
        return true;
    return gp_plain_resolution(reading, &reading->first, x_um, y_um, calibration, error);
}

/* ImageJ has no signed type. It adds 32,768 to such samples, and notes a straight line that takes
 * that off again. Its other calibrations of values are not applied. */
static bool is_signed(const char *description) {
    return find(description, "cf") && real(description, "cf") == 0 &&
           real(description, "c0") == INT16_MIN && real(description, "c1") == 1;
}

/* Bio-Formats gives no version, and puts a pyramid's levels after the pages without flagging them.
 */
static int count_without_levels(const gp_reading *reading, const char *description) {
    const gp_page_format *first = reading->full_pages[0]->format;
    int alike = 1;
    while (alike < reading->full_count && gp_pages_alike(first, reading->full_pages[alike]->format))
        alike++;
    bool pyramid = strncmp(description, "ImageJ=\n", 8) == 0;
    for (int i = alike; pyramid && i < reading->full_count; i++)
        pyramid = gp_plain_is_level(first, reading->full_pages[i]->format);
    return pyramid ? alike : reading->full_count;
}

/* Moves an axis behind the other two, as the slowest so far. */
static void make_slowest(gp_axis fastest_first[3], gp_axis axis) {
    for (int i = 0; i < 2; i++) {
        if (fastest_first[i] == axis) {
            fastest_first[i] = fastest_first[i + 1];
            fastest_first[i + 1] = axis;
        }
    }
}

/* ImageJ's pages go by channel, slice and frame. tifffile may give another `order`, and SCIFIO
 * other `axes`; both list the fastest first. */
static void add_dimensions(const char *description, const int64_t sizes[3], gp_series *series) {
    gp_axis axes[3] = {GP_C, GP_Z, GP_T};
    const char *order = find(description, "order");
    for (int i = 0; order && strspn(order, "tzcTZC") >= 3 && i < 3; i++)
        make_slowest(axes, (gp_axis)(strchr(GP_AXIS_LETTERS, tolower((unsigned char)order[i])) -
                                     GP_AXIS_LETTERS));
    for (const char *item = is_scifio(description) ? find(description, "axes") : NULL; item;
         item = next_item(item))
        make_slowest(axes, scifio_axis(item));
    for (int i = 2; i >= 0; i--)
        gp_series_add(series, axes[i], sizes[axes[i]]);
}

static void describe_channels(gp_reading *reading, gp_series *series, int64_t channels) {
    gp_error cause;
    bool fastest = channels == 1 || series->dimensions[series->dimension_count - 1].axis == GP_C;
    if (fastest && !gp_imagej_read_names(reading, series, channels, &cause)) {
        series->name_count = 0;
        gp_reading_skips(reading, "the channel names", &cause);
    } else if (!gp_imagej_read_colors(reading, series, channels, &cause)) {
        series->color_count = 0;
        gp_reading_skips(reading, "the channel colours", &cause);
    }
}

static bool read_imagej(gp_reading *reading, gp_series *series, gp_error *error) {
    const char *description = description_of(reading);
    if (!calibrate(reading, description, &series->calibration, error) ||
        (is_signed(description) && !gp_reading_retype(reading, 16, SAMPLEFORMAT_INT, true, error)))
        return false;
    const gp_stored_page *first = reading->full_pages[0];
    int present = count_without_levels(reading, description);
    series->is_level = present < reading->full_count ? gp_level_is_any : gp_level_is_flagged;
    int64_t samples = first->format->samples;
    int64_t sizes[3] = {count_of(description, "frames"), count_of(description, "slices"),
                        count_of(description, "channels")};
    int64_t images = count_of(description, "images");
    int64_t pictures = gp_page_product(sizes[GP_T], sizes[GP_Z]);
    /* Past 4 GiB, ImageJ writes only the first directory. */
    bool one_directory = reading->full_count == 1 && gp_page_is_followed(first);
    /* Some writers count the colours of a page as channels. */
    if (samples > 1 && sizes[GP_C] == samples && pictures == (one_directory ? images : present)) {
        sizes[GP_C] = 1;
        images = pictures;
    }
    int64_t product = gp_page_product(pictures, sizes[GP_C]), promised = GP_MAX(product, images);
    if (product == 0 || images == 0 || (product > 1 && images > 1 && product != images))
        return gp_reading_disagrees(reading,
                                    "ImageJ's description has %" PRId64 " images, but %" PRId64
                                    " frames of %" PRId64 " slices and %" PRId64 " channels",
                                    images, sizes[GP_T], sizes[GP_Z], sizes[GP_C]);
    if (promised == 1 && present > 1)
        return true;
    if (product == 1)
        gp_series_add(series, GP_UNLABELLED, images);
    add_dimensions(description, sizes, series);
    if (promised == 1 || !one_directory || reading->indexed->page_count > 1)
        gp_series_take(reading, series, 0, present, promised, "ImageJ's description");
    else if (!gp_series_repeat(reading, series, first, promised, error))
        return false;
    if (samples == 1)
        describe_channels(reading, series, sizes[GP_C]);
    return true;
}

const gp_dialect gp_dialect_imagej = {"ImageJ TIFF", recognises, read_imagej};
