/* Aperio SVS: the slide, at each focal plane, then a thumbnail, pyramid levels, the label and an
 * overview, which are mostly not flagged as such. */
#include "engine/formats/tiff/read/dialect.h"

#include <math.h>
#include <string.h>

static bool recognises(const gp_reading *reading) {
    return strncmp(reading->descriptions[0], "Aperio", 6) == 0;
}

/* The description ends in fields such as "|MPP = 0.4990". NaN if absent. */
static double field(const char *description, const char *key) {
    size_t length = strlen(key);
    for (const char *at = strchr(description, '|'); at; at = strchr(at, '|')) {
        at += 1 + strspn(at + 1, " ");
        if (strncmp(at, key, length) != 0)
            continue;
        at += length + strspn(at + length, " ");
        if (*at == '=')
            return gp_decimal(at + 1);
    }
    return NAN;
}

/* The thumbnail, the label and the overview are in strips. */
static bool is_level(gp_reading *reading, const gp_stored_page *page) {
    (void)reading;
    return page->format->tiled;
}

static bool read_svs(gp_reading *reading, gp_series *series, gp_error *error) {
    const gp_page_format *slide = reading->full_pages[0]->format;
    if (!gp_series_reserve(reading, series, reading->full_count, error))
        return false;
    series->page_count = 0;
    for (int i = 0; i < reading->full_count; i++) {
        const gp_stored_page *page = reading->full_pages[i];
        if (gp_pages_alike(slide, page->format) && page->format->tiled == slide->tiled)
            series->pages[series->page_count++] = page;
    }
    series->is_level = is_level;
    gp_series_add(series, GP_Z, series->page_count);
    series->calibration.x_um = series->calibration.y_um = field(reading->descriptions[0], "MPP");
    return true;
}

const gp_dialect gp_dialect_svs = {"Aperio SVS", recognises, read_svs};
