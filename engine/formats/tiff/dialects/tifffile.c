/* tifffile: the first page of each series describes the shape of the array that was saved, as
 * {"shape": [5, 64, 64], "axes": "ZYX"} or, in old files, as shape=(5,64,64). */
#include "engine/formats/metadata/json.h"
#include "engine/formats/metadata/units.h"
#include "engine/formats/tiff/read/dialect.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    int rank; /* sides of 1 are left out */
    int64_t sizes[GP_MOST_DIMENSIONS];
    char letters[GP_MOST_DIMENSIONS]; /* 'Q' where none is given */
    bool sound, truncated;
    double x_unit_um, y_unit_um;
    gp_calibration calibration;
    int leading;   /* how many dimensions run over pages */
    int64_t pages; /* their product */
    gp_axis sample_axis;
} array_shape;

static bool is_shaped(const char *text) {
    return strncmp(text, "shape=", 6) == 0 || (text[0] == '{' && strstr(text, "\"shape\":"));
}

static bool recognises(const gp_reading *reading) {
    return is_shaped(reading->descriptions[0]) || is_shaped(reading->descriptions[1]);
}

static void add_side(array_shape *shape, double size, char letter) {
    if (!(size >= 1 && size <= INT32_MAX) || shape->rank == GP_MOST_DIMENSIONS) {
        shape->sound = false;
    } else if (size >= 2) {
        shape->sizes[shape->rank] = (int64_t)size;
        shape->letters[shape->rank++] = (char)toupper((unsigned char)letter);
    }
}

static void parse_tuple(const char *text, array_shape *shape) {
    for (text += strcspn(text, "0123456789)"); isdigit((unsigned char)*text);) {
        char *end;
        add_side(shape, (double)strtoll(text, &end, 10), 'Q');
        text = end + strcspn(end, "0123456789)");
    }
}

static double unit_of(const cJSON *root, const char *key, double (*factor)(const char *),
                      double fallback) {
    const char *name = gp_member_string(root, key);
    return name ? factor(name) : fallback;
}

/* Users pass on the keys that they know from ImageJ or OME, and tifffile stores them. */
static void parse_calibration(const cJSON *root, array_shape *shape) {
    gp_calibration *steps = &shape->calibration;
    double um = shape->x_unit_um = unit_of(root, "unit", gp_unit_um, 0);
    shape->y_unit_um = unit_of(root, "yunit", gp_unit_um, um);
    steps->x_um =
        gp_member_number(root, "PhysicalSizeX") * unit_of(root, "PhysicalSizeXUnit", gp_unit_um, 1);
    steps->y_um =
        gp_member_number(root, "PhysicalSizeY") * unit_of(root, "PhysicalSizeYUnit", gp_unit_um, 1);
    steps->z_um =
        gp_member_number(root, "PhysicalSizeZ") * unit_of(root, "PhysicalSizeZUnit", gp_unit_um, 1);
    steps->frame_s = gp_member_number(root, "TimeIncrement") *
                     unit_of(root, "TimeIncrementUnit", gp_unit_seconds, 1);
    if (steps->z_um == 0)
        steps->z_um =
            fabs(gp_member_number(root, "spacing")) * unit_of(root, "zunit", gp_unit_um, um);
    if (steps->frame_s == 0)
        steps->frame_s =
            gp_member_number(root, "finterval") * unit_of(root, "tunit", gp_unit_seconds, 1);
}

/* Python writes NaN and Infinity, which JSON lacks. */
static void blank_non_numbers(char *text) {
    bool quoted = false;
    for (; *text; text++) {
        size_t length = strncmp(text, "NaN", 3) == 0        ? 3
                        : strncmp(text, "Infinity", 8) == 0 ? 8
                                                            : 0;
        if (quoted && text[0] == '\\' && text[1])
            text++;
        else if (*text == '"')
            quoted = !quoted;
        else if (!quoted && length)
            *(char *)memset(text, ' ', length) = '0';
    }
}

static void parse_json(char *text, array_shape *shape) {
    blank_non_numbers(text);
    cJSON *root = gp_json_parse(text);
    const cJSON *sizes = cJSON_GetObjectItemCaseSensitive(root, "shape"), *size;
    const char *axes = gp_member_string(root, "axes");
    shape->sound = cJSON_IsArray(sizes);
    if (axes && strlen(axes) != (size_t)cJSON_GetArraySize(sizes))
        axes = NULL;
    cJSON_ArrayForEach(size, sizes) {
        add_side(shape, cJSON_GetNumberValue(size), (char)(axes ? *axes++ : 'Q'));
    }
    shape->truncated = cJSON_IsTrue(cJSON_GetObjectItemCaseSensitive(root, "truncated"));
    parse_calibration(root, shape);
    cJSON_Delete(root);
}

/* Clears `sound` if the page has no such description. `bytes_read` keeps pages that share one long
 * text from taking quadratic time. */
static bool read_shape(const gp_stored_page *page, array_shape *shape, uint64_t *bytes_read,
                       gp_error *error) {
    gp_region region = {0};
    gp_ifd ifd;
    *shape = (array_shape){.sample_axis = GP_C};
    bool ok = gp_ifd_read(page->file, page->directory, &ifd, error);
    for (int i = 0; ok && i < 2 && !shape->sound && *bytes_read / 8 <= page->file->size; i++) {
        *bytes_read += ifd.fields[GP_FIELD_DESCRIPTION + i].count;
        const char *text = gp_ifd_text(&ifd, GP_FIELD_DESCRIPTION + i, &region, error);
        ok = text != NULL;
        shape->sound = ok && is_shaped(text);
        if (shape->sound && text[0] == '{')
            parse_json((char *)text, shape); /* only "" is not the region's */
        else if (shape->sound)
            parse_tuple(text, shape);
    }
    gp_region_free(&region);
    return ok || gp_page_blame(page, error);
}

static gp_axis axis_of(char letter) {
    if (letter == 'C' || letter == 'S')
        return GP_C;
    return letter == 'T' ? GP_T : letter == 'Z' ? GP_Z : GP_UNLABELLED;
}

/* The last dimensions must be those of a page. */
static bool fit(array_shape *shape, const gp_page_format *format) {
    const int64_t page_sizes[4] = {gp_page_interleave(format), format->width, format->height,
                                   gp_page_layers(format)};
    int at = shape->rank;
    for (int i = 0; i < 4; i++) {
        if (page_sizes[i] == 1)
            continue;
        if (at == 0 || shape->sizes[--at] != page_sizes[i])
            return false;
        /* Unless told otherwise, tifffile stores three or four slices as the colours of a page. */
        gp_axis named = axis_of(shape->letters[at]);
        if ((i == 0 || i == 3) && named != GP_UNLABELLED)
            shape->sample_axis = named;
    }
    shape->leading = at;
    shape->pages = 1;
    for (int i = 0; i < at; i++) {
        shape->pages = gp_page_product(shape->pages, shape->sizes[i]);
        if (shape->letters[i] == 'X' || shape->letters[i] == 'Y')
            return false;
    }
    return true;
}

/* Old versions set no flag when they wrote one directory for many pages. */
static bool has_one_directory(const gp_reading *reading, const array_shape *shape, int first) {
    const gp_stored_page *page = reading->full_pages[first];
    if (shape->pages == 1 || !page->flat)
        return false;
    return shape->truncated || (first + 1 == reading->full_count && gp_page_is_followed(page));
}

static bool take(gp_reading *reading, const array_shape *shape, int first, gp_series *series,
                 gp_error *error) {
    const gp_stored_page *page = reading->full_pages[first];
    for (int i = 0; i < shape->leading; i++)
        gp_series_add(series, axis_of(shape->letters[i]), shape->sizes[i]);
    series->sample_axis = shape->sample_axis;
    if (has_one_directory(reading, shape, first))
        return gp_series_repeat(reading, series, page, shape->pages, error);
    series->pages = reading->full_pages + first;
    series->page_count = (int)shape->pages;
    return true;
}

static bool calibrate(const array_shape *shape, const gp_stored_page *page,
                      gp_calibration *calibration, gp_error *error) {
    gp_ifd ifd;
    *calibration = shape->calibration;
    if (calibration->x_um > 0)
        return true;
    if (!gp_ifd_read(page->file, page->directory, &ifd, error))
        return gp_page_blame(page, error);
    return gp_plain_resolution(&ifd, shape->x_unit_um, shape->y_unit_um, calibration, error);
}

/* Returns how many directories the series at page `first` has; 0 if it disagrees with them. */
static int count_directories(gp_reading *reading, array_shape *shape, int first) {
    const gp_stored_page *page = reading->full_pages[first];
    if (!shape->sound)
        gp_reading_disagrees(reading, "tifffile's description %s page %d",
                             first ? "does not cover" : "is broken in", page->number);
    else if (!fit(shape, page->format))
        gp_reading_disagrees(reading,
                             "the shape in tifffile's description does not end with that "
                             "of page %d, which is %s",
                             page->number, gp_page_label(page->format).text);
    else if (has_one_directory(reading, shape, first))
        return 1;
    else if (shape->pages > reading->full_count - first)
        gp_reading_disagrees(reading,
                             "tifffile's description promises %" PRId64 " pages, but there are %d",
                             shape->pages, reading->full_count - first);
    return reading->disagreement ? 0 : (int)shape->pages;
}

/* Programs that crop or append keep the old description. If it names no axis and promises no more
 * pages than there are, nothing is lost by ignoring it. */
static void forgive(gp_reading *reading, const array_shape *shape, gp_series *series) {
    for (int i = 0; i < shape->rank; i++)
        if (shape->letters[i] != 'Q')
            return;
    if (shape->pages > 1 || series->count > 1 || series->dimension_count > 1 ||
        (series->dimension_count && series->dimensions[0].axis != GP_UNLABELLED))
        return;
    gp_log_say(reading->log, GP_LOG_WARNING,
               "%s: %s; taking the pages as slices, unless `axes` says otherwise",
               reading->file->path, reading->disagreement);
    reading->disagreement = NULL;
    series->pages = NULL;
    series->count = 1;
    series->sample_axis = GP_C;
}

static bool read_tifffile(gp_reading *reading, gp_series *series, gp_error *error) {
    bool page_by_page = true;
    uint64_t description_bytes = 0;
    series->count = 0;
    for (int first = 0, directories; first < reading->full_count; first += directories) {
        const gp_stored_page *page = reading->full_pages[first];
        array_shape shape;
        if (!read_shape(page, &shape, &description_bytes, error))
            return false;
        if (series->count == reading->wanted &&
            !calibrate(&shape, page, &series->calibration, error))
            return false;
        directories = count_directories(reading, &shape, first);
        if (directories == 0) {
            forgive(reading, &shape, series);
            return true;
        }
        if (series->count++ == reading->wanted && !take(reading, &shape, first, series, error))
            return false;
        page_by_page &=
            shape.pages == 1 && gp_pages_alike(page->format, reading->full_pages[0]->format);
    }
    /* A loop that saves plane after plane makes each a series, which is seldom what was meant. */
    if (page_by_page && reading->renamed && !reading->chosen) {
        series->pages = NULL;
        series->count = 1;
    }
    if (page_by_page)
        reading->hint = " of one page each (`axes: z` or `axes: t` makes them one stack)";
    return true;
}

const gp_dialect gp_dialect_tifffile = {"tifffile TIFF", recognises, read_tifffile};
