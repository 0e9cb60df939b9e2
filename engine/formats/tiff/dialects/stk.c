/* MetaMorph STK: one directory for all planes. The tag UIC2 has a record for each plane, and UIC1
 * lists settings as pairs of a number and a value or offset. */
#include "engine/formats/metadata/unicode.h"
#include "engine/formats/tiff/read/dialect.h"

#include <math.h>
#include <string.h>
#include <tiff.h>

enum { CALIBRATED = 3, X_STEP, Y_STEP, UNIT, SETTINGS };
enum { MOST_SETTINGS = 4096, LONGEST_STRING = 255, PLANE_RECORD_BYTES = 24 };

static bool recognises(const gp_reading *reading) {
    return gp_ifd_has(&reading->first, GP_FIELD_UIC1) || gp_ifd_has(&reading->first, GP_FIELD_UIC2);
}

static double fraction(const gp_infile *file, const uint8_t *bytes) {
    uint32_t denominator = gp_infile_u32(file, bytes + 4);
    return denominator ? (double)gp_infile_u32(file, bytes) / denominator : 0;
}

static bool read_step(const gp_infile *file, uint32_t at, double *step, gp_error *error) {
    const uint8_t *bytes = gp_infile_peek(file, at, 8, "MetaMorph's settings", error);
    if (bytes && at)
        *step = fraction(file, bytes);
    return bytes != NULL;
}

/* A string follows its length. */
static bool read_string(const gp_infile *file, uint32_t at, char text[LONGEST_STRING + 1],
                        gp_error *error) {
    text[0] = '\0';
    const uint8_t *bytes = gp_infile_peek(file, at, 4, "MetaMorph's settings", error);
    uint32_t length = bytes && at ? gp_infile_u32(file, bytes) : 0;
    if (!bytes || length > LONGEST_STRING)
        return bytes != NULL;
    bytes = gp_infile_peek(file, (uint64_t)at + 4, length, "MetaMorph's settings", error);
    if (!bytes)
        return false;
    memcpy(text, bytes, length);
    text[length] = '\0';
    return true;
}

/* `unit_um` is left alone in a file that is not calibrated. */
static bool read_settings(gp_reading *reading, gp_calibration *calibration, double *unit_um,
                          gp_error *error) {
    const gp_infile *file = reading->file;
    const gp_field *field = &reading->first.fields[GP_FIELD_UIC1];
    size_t count = (size_t)GP_MIN(field->count, MOST_SETTINGS);
    if (field->type != TIFF_LONG)
        return true;
    const uint8_t *pairs =
        gp_infile_peek(file, field->at, 8 * count, "MetaMorph's settings", error);
    if (!pairs)
        return false;
    uint32_t values[SETTINGS] = {0};
    for (size_t i = 0; i < count; i++)
        if (gp_infile_u32(file, pairs + 8 * i) < SETTINGS)
            values[gp_infile_u32(file, pairs + 8 * i)] = gp_infile_u32(file, pairs + 8 * i + 4);
    double x = 0, y = 0;
    char unit[LONGEST_STRING + 1];
    if (!values[CALIBRATED])
        return true;
    if (!read_step(file, values[X_STEP], &x, error) ||
        !read_step(file, values[Y_STEP], &y, error) ||
        !read_string(file, values[UNIT], unit, error))
        return false;
    const char *name = gp_unicode_of(unit, &reading->scratch);
    if (!name)
        return gp_fail_memory(error);
    double um = gp_reading_unit(reading, GP_STEP_PIXEL, name, 0);
    calibration->x_um = x * um;
    calibration->y_um = y * um;
    *unit_um = um > 0 ? um : *unit_um;
    return true;
}

/* Planes are slices if all have a distance to the next, or else frames if all times differ. */
static bool read_planes(const gp_reading *reading, int64_t count, double unit_um, gp_axis *axis,
                        gp_calibration *calibration, gp_error *error) {
    const gp_infile *file = reading->file;
    uint64_t at = reading->first.fields[GP_FIELD_UIC2].at;
    bool spaced = true, timed = true;
    double distance = 0, first_s = 0, last_s = 0;
    for (int64_t i = 0; i < count; i++, at += PLANE_RECORD_BYTES) {
        const uint8_t *plane =
            gp_infile_peek(file, at, PLANE_RECORD_BYTES, "its plane list", error);
        if (!plane)
            return false;
        uint32_t divisor = gp_infile_u32(file, plane + 4);
        double step = divisor ? fabs((double)(int32_t)gp_infile_u32(file, plane) / divisor) : 0;
        double seconds =
            86400.0 * gp_infile_u32(file, plane + 8) + 1e-3 * gp_infile_u32(file, plane + 12);
        spaced &= step > 0;
        timed &= i == 0 || seconds != last_s;
        last_s = seconds;
        if (i == 0) {
            distance = step;
            first_s = seconds;
        }
    }
    *axis = spaced ? GP_Z : timed ? GP_T : GP_UNLABELLED;
    if (*axis == GP_Z)
        calibration->z_um = distance * unit_um;
    if (*axis == GP_T)
        calibration->frame_s = round(1e3 * (last_s - first_s)) / 1e3 / (double)(count - 1);
    return true;
}

static bool read_stk(gp_reading *reading, gp_series *series, gp_error *error) {
    double unit_um = 1;
    if (!read_settings(reading, &series->calibration, &unit_um, error))
        gp_reading_skips(reading, "the pixel size", error);
    int64_t count = gp_page_product((int64_t)reading->first.fields[GP_FIELD_UIC2].count, 1);
    if (count <= 1)
        return true;
    gp_axis axis;
    if (!read_planes(reading, count, unit_um, &axis, &series->calibration, error))
        return gp_reading_blame(reading, error);
    gp_series_add(series, axis, count);
    const gp_stored_page *first = reading->full_pages[0];
    if (reading->full_count > 1) {
        gp_series_take(reading, series, 0, reading->full_count, count, "MetaMorph's plane list");
        return true;
    }
    if (!first->flat)
        return gp_fail(error, GP_FAILED,
                       "%s: a compressed STK stack is not supported; save it without compression",
                       reading->file->path);
    return gp_series_repeat(reading, series, first, count, error);
}

const gp_dialect gp_dialect_stk = {"MetaMorph STK", recognises, read_stk};
