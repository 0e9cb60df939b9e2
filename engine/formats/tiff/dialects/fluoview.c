/* Olympus FluoView, and Andor's files after it: a binary header in a private tag lists up to ten
 * dimensions, the fastest first. The first two are the columns and rows of a page. */
#include "engine/formats/metadata/unicode.h"
#include "engine/formats/tiff/read/dialect.h"

#include <math.h>
#include <string.h>
#include <strings.h>

enum { DIMENSIONS_AT = 284, DIMENSIONS = 10, PAGE_DIMENSIONS = 2 };

/* Places in a dimension's record. */
enum {
    NAME_BYTES = 16,
    SIZE_AT = 16,
    STEP_AT = 28,
    UNIT_AT = 36,
    UNIT_BYTES = 64,
    RECORD_BYTES = 100
};

typedef struct {
    gp_axis axis; /* GP_AXES for stage positions and the like, which make series */
    int64_t size;
    double step;
    const char *unit;
} dimension;

static bool recognises(const gp_reading *reading) {
    return gp_ifd_has(&reading->first, GP_FIELD_FLUOVIEW);
}

static gp_axis axis_named(const char *name) {
    static const struct {
        const char *name;
        gp_axis axis;
    } known[] = {{"X", GP_X},    {"Y", GP_Y},         {"Z", GP_Z},  {"T", GP_T},
                 {"Time", GP_T}, {"Animation", GP_T}, {"Ch", GP_C}, {"Wavelength", GP_C}};
    for (size_t i = 0; i < sizeof known / sizeof *known; i++)
        if (strcasecmp(name, known[i].name) == 0)
            return known[i].axis;
    return GP_AXES;
}

static bool read_header(gp_reading *reading, dimension dimensions[DIMENSIONS], gp_error *error) {
    const gp_infile *file = reading->file;
    const gp_field *field = &reading->first.fields[GP_FIELD_FLUOVIEW];
    uint64_t at = field->at;
    /* The tag holds either the header or its offset. */
    if (field->count == 1 && !gp_ifd_numbers(&reading->first, GP_FIELD_FLUOVIEW, 0, 1, &at, error))
        return false;
    const uint8_t *header = gp_infile_peek(file, at, DIMENSIONS_AT + DIMENSIONS * RECORD_BYTES,
                                           "FluoView's header", error);
    for (size_t i = 0; header && i < DIMENSIONS; i++) {
        const uint8_t *record = header + DIMENSIONS_AT + i * RECORD_BYTES;
        const char *name = gp_region_text(&reading->scratch, (const char *)record, NAME_BYTES);
        const char *unit =
            gp_region_text(&reading->scratch, (const char *)record + UNIT_AT, UNIT_BYTES);
        unit = unit ? gp_unicode_of(unit, &reading->scratch) : NULL;
        if (!name || !unit)
            return gp_fail_memory(error);
        int32_t size = (int32_t)gp_infile_u32(file, record + SIZE_AT);
        dimensions[i] = (dimension){axis_named(name), gp_page_product(GP_MAX(size, 1), 1),
                                    fabs(gp_infile_f64(file, record + STEP_AT)), unit};
    }
    return header != NULL;
}

static double step_of(gp_reading *reading, const dimension *along, gp_step_kind kind) {
    return along->step > 0 ? along->step * gp_reading_unit(reading, kind, along->unit, 0) : 0;
}

/* The rows of a line scan are depths, or times, which have no length. */
static void calibrate(gp_reading *reading, const dimension *dimensions, gp_calibration *steps) {
    steps->x_um = step_of(reading, &dimensions[0], GP_STEP_PIXEL);
    if (dimensions[1].axis != GP_T)
        steps->y_um = step_of(reading, &dimensions[1], GP_STEP_PIXEL);
    for (const dimension *own = dimensions + PAGE_DIMENSIONS; own < dimensions + DIMENSIONS;
         own++) {
        if (own->axis == GP_Z && own->size > 1)
            steps->z_um = step_of(reading, own, GP_STEP_Z);
        if (own->axis == GP_T && own->size > 1 && steps->frame_s == 0)
            steps->frame_s = step_of(reading, own, GP_STEP_FRAME);
    }
}

/* The number in the file of a series' page. Both `series` and `page` count through their own
 * dimensions, the fastest first. */
static int64_t find_page(const dimension *dimensions, int64_t series, int64_t page) {
    int64_t found = 0, stride = 1;
    for (const dimension *own = dimensions + PAGE_DIMENSIONS; own < dimensions + DIMENSIONS;
         own++) {
        int64_t *index = own->axis > GP_C ? &series : &page;
        found += *index % own->size * stride;
        *index /= own->size;
        stride *= own->size;
    }
    return found;
}

static bool read_fluoview(gp_reading *reading, gp_series *series, gp_error *error) {
    dimension dimensions[DIMENSIONS];
    if (!read_header(reading, dimensions, error)) {
        gp_reading_skips(reading, "its axes and calibration", error);
        return true;
    }
    calibrate(reading, dimensions, &series->calibration);
    int64_t each = 1, places = 1;
    for (int i = DIMENSIONS - 1; i >= PAGE_DIMENSIONS; i--) {
        dimension *own = &dimensions[i];
        if (own->axis == GP_C && own->size == reading->full_pages[0]->format->samples)
            own->size = 1; /* the channels are the samples of a page */
        if (own->axis > GP_C) {
            places = gp_page_product(places, own->size);
        } else {
            each = gp_page_product(each, own->size);
            gp_series_add(series, own->axis, own->size);
        }
    }
    int64_t promised = gp_page_product(each, places);
    if (promised < reading->full_count || promised > GP_MOST_PAGES || places > reading->full_count)
        return gp_reading_disagrees(reading,
                                    "FluoView's header promises %d pages, but there are %d",
                                    (int)promised, reading->full_count);
    /* `axes` orders all the file's pages, unless one position is chosen. */
    if (reading->renames && !reading->chosen && places > 1)
        return true;
    series->count = (int)places;
    if (reading->wanted >= series->count)
        return true;
    if (!gp_series_reserve(reading, series, GP_MIN(each, reading->full_count), error))
        return false;
    int present = 0;
    for (int64_t at; present < series->page_count &&
                     (at = find_page(dimensions, reading->wanted, present)) < reading->full_count;)
        series->pages[present++] = reading->full_pages[at];
    series->page_count = present;
    return present == each ||
           gp_reading_falls_short(reading, "FluoView's header promises %d pages, but there are %d",
                                  (int)promised, reading->full_count);
}

const gp_dialect gp_dialect_fluoview = {"FluoView TIFF", recognises, read_fluoview};
