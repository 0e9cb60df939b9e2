/* QPTIFF, from the scanners of PerkinElmer and Akoya: a page for each band, each described in XML,
 * and then a thumbnail, pyramid levels, an overview and the label. */
#include "engine/formats/metadata/xml.h"
#include "engine/formats/tiff/read/dialect.h"

#include <stdlib.h>
#include <string.h>

enum { IMAGE_TYPE, NAME, BIOMARKER, COLOR, PROPERTIES };

typedef struct {
    gp_text values[PROPERTIES];
    gp_text *open; /* the value whose element is being read; else NULL */
} band;

static bool recognises(const gp_reading *reading) {
    const char *description = reading->descriptions[0];
    return description[strspn(description, "\xEF\xBB\xBF \r\n")] == '<' &&
           strstr(description, "<PerkinElmer-QPI-ImageDescription");
}

static bool on_element(void *context, int depth, const char *name, const char **attributes) {
    static const char *const names[PROPERTIES] = {"ImageType", "Name", "Biomarker", "Color"};
    (void)attributes;
    band *found = context;
    found->open = NULL;
    for (int i = 0; depth == 1 && i < PROPERTIES; i++)
        if (strcmp(name, names[i]) == 0)
            found->open = &found->values[i];
    return true;
}

static bool on_text(void *context, int depth, const char *text, size_t length) {
    band *found = context;
    if (!found->open || depth != 1)
        return true;
    gp_text_add(found->open, text, length);
    return !found->open->failed;
}

/* From "255,128,0". */
static gp_color color_of(const char *text) {
    gp_color color = 0;
    for (int i = 0; i < 3; i++) {
        char *end;
        long part = strtol(text, &end, 10);
        if (end == text || part < 0 || part > UINT8_MAX)
            return GP_NO_COLOR;
        color = color << 8 | (gp_color)part;
        text = end + (*end == ',');
    }
    return color;
}

/* `bytes_read` keeps pages that share one long text from taking quadratic time. */
static bool parse_page(const gp_stored_page *page, band *found, uint64_t *bytes_read,
                       gp_error *error) {
    static const gp_xml_handlers handlers = {on_element, on_text};
    gp_ifd ifd;
    if (!gp_ifd_read(page->file, page->directory, &ifd, error))
        return false;
    *bytes_read += ifd.fields[GP_FIELD_DESCRIPTION].count;
    if (*bytes_read / 8 > page->file->size)
        return gp_fail(error, GP_FAILED, "the descriptions overlap");
    gp_region region = {0};
    const char *text = gp_ifd_text(&ifd, GP_FIELD_DESCRIPTION, &region, error);
    bool ok = text && (!*text || gp_xml_parse(text, &handlers, found, error));
    gp_region_free(&region);
    return ok;
}

/* In a cyclic experiment the dyes' names repeat, and only the markers tell the bands apart. */
static bool add_band(gp_reading *reading, const gp_stored_page *page, const band *found,
                     gp_series *series, gp_error *error) {
    const char *type = gp_text_string(&found->values[IMAGE_TYPE]);
    if (series->page_count && *type && strcmp(type, "FullResolution") != 0)
        return true;
    series->pages[series->page_count++] = page;
    const gp_text *name = &found->values[found->values[BIOMARKER].length ? BIOMARKER : NAME];
    return page->format->samples > 1 ||
           (gp_series_name(reading, series, gp_text_string(name), error) &&
            gp_series_color(reading, series, color_of(gp_text_string(&found->values[COLOR])),
                            error));
}

static void free_band(band *found) {
    for (int property = 0; property < PROPERTIES; property++)
        gp_text_free(&found->values[property]);
}

/* A brightfield slide's thumbnail looks like a level, and only its description tells. */
static bool is_level(gp_reading *reading, const gp_stored_page *page) {
    band found = {0};
    gp_error ignored; /* a page whose description is broken is no level */
    bool parsed = parse_page(page, &found, &reading->found.description_bytes, &ignored);
    const char *type = gp_text_string(&found.values[IMAGE_TYPE]);
    bool is_reduced = parsed && (!*type || strcmp(type, "ReducedResolution") == 0);
    free_band(&found);
    return is_reduced;
}

static bool read_qptiff(gp_reading *reading, gp_series *series, gp_error *error) {
    if (!gp_plain_resolution(reading, &reading->first, 0, 0, &series->calibration, error) ||
        !gp_series_reserve(reading, series, reading->full_count, error))
        return false;
    series->page_count = 0;
    bool ok = true, warned = false;
    for (int i = 0; ok && i < reading->full_count; i++) {
        const gp_stored_page *page = reading->full_pages[i];
        if (!gp_pages_alike(page->format, reading->full_pages[0]->format))
            break;
        band found = {0};
        if (!parse_page(page, &found, &reading->found.description_bytes, error) && !warned) {
            gp_reading_skips(reading, "the name of a band", error);
            warned = true;
        }
        ok = add_band(reading, page, &found, series, error);
        free_band(&found);
    }
    series->is_level = is_level;
    gp_series_add(series, GP_C, series->page_count);
    return ok;
}

const gp_dialect gp_dialect_qptiff = {"QPTIFF", recognises, read_qptiff};
