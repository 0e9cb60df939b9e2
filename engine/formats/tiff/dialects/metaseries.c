/* MetaSeries, from MetaMorph and MetaXpress: each page lists its properties in XML. They name no
 * axis, so the pages stay unlabelled and both steps are taken from the first and the last. */
#include "engine/formats/metadata/xml.h"
#include "engine/formats/tiff/read/dialect.h"

#include <math.h>
#include <string.h>
#include <time.h>

typedef struct {
    bool calibrated;
    double x, y, z_position, seconds;
    gp_region *region;
    const char *unit, *illumination;
} properties;

static bool recognises(const gp_reading *reading) {
    return strncmp(reading->descriptions[0], "<MetaData>", 10) == 0;
}

/* From "20240422 09:57:37.294"; NaN if it is not of that form. */
static double seconds_of(const char *text) {
    struct tm time = {0};
    const char *rest = strptime(text, "%Y%m%d %H:%M:", &time);
    return rest ? (double)timegm(&time) + gp_decimal(rest) : NAN;
}

static bool on_element(void *context, int depth, const char *name, const char **attributes) {
    (void)depth;
    properties *found = context;
    const char *id = gp_xml_attribute(attributes, "id");
    const char *value = gp_xml_attribute(attributes, "value");
    if (strcmp(name, "prop") != 0 || !id || !value)
        return true;
    if (strcmp(id, "spatial-calibration-state") == 0)
        found->calibrated = strcmp(value, "off") != 0;
    else if (strcmp(id, "spatial-calibration-x") == 0)
        found->x = gp_decimal(value);
    else if (strcmp(id, "spatial-calibration-y") == 0)
        found->y = gp_decimal(value);
    else if (strcmp(id, "spatial-calibration-units") == 0)
        found->unit = gp_region_text(found->region, value, strlen(value));
    else if (strcmp(id, "z-position") == 0)
        found->z_position = gp_decimal(value);
    else if (strcmp(id, "acquisition-time-local") == 0)
        found->seconds = seconds_of(value);
    else if (strcmp(id, "_IllumSetting_") == 0)
        found->illumination = gp_region_text(found->region, value, strlen(value));
    return found->unit && found->illumination;
}

static bool parse(const char *text, gp_region *region, properties *found, gp_error *error) {
    static const gp_xml_handlers handlers = {on_element};
    *found = (properties){.calibrated = true,
                          .z_position = NAN,
                          .seconds = NAN,
                          .region = region,
                          .unit = "",
                          .illumination = ""};
    return text && gp_xml_parse(text, &handlers, found, error);
}

static bool parse_page(gp_reading *reading, const gp_stored_page *page, properties *found,
                       gp_error *error) {
    gp_ifd ifd;
    if (!gp_ifd_read(page->file, page->directory, &ifd, error))
        return false;
    const char *text = gp_ifd_text(&ifd, GP_FIELD_DESCRIPTION, &reading->scratch, error);
    return parse(text && !text[0] ? "<MetaData/>" : text, &reading->scratch, found, error);
}

static bool read_metaseries(gp_reading *reading, gp_series *series, gp_error *error) {
    if (!gp_plain_pages(reading, series, error))
        return false;
    if (!series->pages)
        return true;
    int steps = series->page_count - 1;
    properties first, last;
    bool ok = parse_page(reading, series->pages[0], &first, error);
    last = first;
    if (!ok || (steps && !parse_page(reading, series->pages[steps], &last, error))) {
        gp_reading_skips(reading, "the calibration in its XML", error);
        return true;
    }
    gp_calibration *calibration = &series->calibration;
    if (first.calibrated) {
        double unit_um = gp_reading_unit(reading, GP_STEP_PIXEL, first.unit, 0);
        calibration->x_um = first.x * unit_um;
        calibration->y_um = first.y * unit_um;
    }
    if (steps) {
        calibration->z_um = fabs(last.z_position - first.z_position) / steps;
        if (!(calibration->z_um > 0))
            calibration->frame_s = round(1e3 * (last.seconds - first.seconds)) / 1e3 / steps;
    }
    return series->pages[0]->format->samples > 1 ||
           strcmp(first.illumination, last.illumination) != 0 ||
           gp_series_name(reading, series, first.illumination, error);
}

const gp_dialect gp_dialect_metaseries = {"MetaSeries TIFF", recognises, read_metaseries};
