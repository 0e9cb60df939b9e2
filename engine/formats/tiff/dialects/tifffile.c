/* tifffile: the first page of each series describes the shape of the array that was saved, as
 * {"shape": [5, 64, 64], "axes": "ZYX"} or, in old files, as shape=(5,64,64). */
#include "engine/formats/metadata/json.h"
#include "engine/formats/tiff/read/dialect.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    int rank; /* dimensions of size 1 are left out */
    int64_t sizes[GP_MOST_DIMENSIONS];
    char letters[GP_MOST_DIMENSIONS]; /* 'Q' where none is given */
    bool sound;                       /* there is a description, and it makes sense */
    bool truncated;                   /* one directory stands for all pages */
    int leading;                      /* how many dimensions run over pages */
    int64_t pages;                    /* their product */
    gp_axis sample_axis;
    bool turned;
    gp_axis column_axis;
} array_shape;

/* The survey. */
typedef struct gp_saved_arrays {
    struct saved_array {
        int first, directories; /* among the full pages */
    } * at;
    int count;
    bool page_by_page; /* each is one page, and all are alike */
} saved_arrays;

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

/* The step under `key`, in the unit under `unit_key` or else in units of the size `fallback`. */
static double step_of(gp_reading *reading, const cJSON *root, const char *key, const char *unit_key,
                      gp_step_kind kind, double fallback) {
    double value = fabs(gp_member_number(root, key));
    return value > 0
               ? value * gp_reading_unit(reading, kind, gp_member_string(root, unit_key), fallback)
               : 0;
}

/* Users pass on the keys that they know from ImageJ or OME, and tifffile stores them. `root` may be
 * NULL. */
static bool calibrate(gp_reading *reading, const cJSON *root, const gp_ifd *ifd,
                      gp_calibration *steps, gp_error *error) {
    double x_um = gp_reading_unit(reading, GP_STEP_PIXEL, gp_member_string(root, "unit"), 0);
    double y_um = gp_reading_unit(reading, GP_STEP_PIXEL, gp_member_string(root, "yunit"), x_um);
    steps->x_um = step_of(reading, root, "PhysicalSizeX", "PhysicalSizeXUnit", GP_STEP_PIXEL, 1);
    steps->y_um = step_of(reading, root, "PhysicalSizeY", "PhysicalSizeYUnit", GP_STEP_PIXEL, 1);
    steps->z_um = step_of(reading, root, "PhysicalSizeZ", "PhysicalSizeZUnit", GP_STEP_Z, 1);
    steps->frame_s = step_of(reading, root, "TimeIncrement", "TimeIncrementUnit", GP_STEP_FRAME, 1);
    if (steps->z_um == 0)
        steps->z_um = step_of(reading, root, "spacing", "zunit", GP_STEP_Z, x_um);
    if (steps->frame_s == 0)
        steps->frame_s = step_of(reading, root, "finterval", "tunit", GP_STEP_FRAME, 1);
    return steps->x_um > 0 || gp_plain_resolution(reading, ifd, x_um, y_um, steps, error);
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

static void parse_json(const cJSON *root, array_shape *shape) {
    const cJSON *sizes = cJSON_GetObjectItemCaseSensitive(root, "shape"), *size;
    const char *axes = gp_member_string(root, "axes");
    shape->sound = cJSON_IsArray(sizes);
    if (axes && strlen(axes) != (size_t)cJSON_GetArraySize(sizes))
        axes = NULL;
    cJSON_ArrayForEach(size, sizes) {
        add_side(shape, cJSON_GetNumberValue(size), (char)(axes ? *axes++ : 'Q'));
    }
    shape->truncated = cJSON_IsTrue(cJSON_GetObjectItemCaseSensitive(root, "truncated"));
}

/* Clears `sound` if the page has no such description. `steps` may be NULL. `bytes_read` keeps pages
 * that share one long text from taking quadratic time. */
static bool read_shape(gp_reading *reading, const gp_stored_page *page, array_shape *shape,
                       gp_calibration *steps, uint64_t *bytes_read, gp_error *error) {
    gp_region region = {0};
    gp_ifd ifd;
    cJSON *root = NULL;
    *shape = (array_shape){.sample_axis = GP_C};
    bool ok = gp_ifd_read(page->file, page->directory, &ifd, error);
    for (int i = 0; ok && i < 2 && !shape->sound && *bytes_read / 8 <= page->file->size; i++) {
        *bytes_read += ifd.fields[GP_FIELD_DESCRIPTION + i].count;
        const char *text = gp_ifd_text(&ifd, GP_FIELD_DESCRIPTION + i, &region, error);
        ok = text != NULL;
        shape->sound = ok && is_shaped(text);
        if (shape->sound && text[0] == '{') {
            blank_non_numbers((char *)text); /* any text but "" lies in the region */
            cJSON_Delete(root);
            root = gp_json_parse(text);
            parse_json(root, shape);
        } else if (shape->sound) {
            parse_tuple(text, shape);
        }
    }
    ok = ok ? !steps || calibrate(reading, root, &ifd, steps, error) : gp_page_blame(page, error);
    cJSON_Delete(root);
    gp_region_free(&region);
    return ok;
}

static gp_axis axis_of(char letter) {
    if (letter == 'C' || letter == 'S')
        return GP_C;
    return letter == 'T' ? GP_T : letter == 'Z' ? GP_Z : GP_UNLABELLED;
}

/* The last dimensions must be those of a page. If the page's rows are X and its columns another
 * axis, the array is turned, and Y runs over pages. */
static bool fit(array_shape *shape, const gp_page_format *format) {
    enum { SAMPLES, COLUMNS, ROWS, LAYERS, PARTS };
    const int64_t sizes[PARTS] = {gp_page_interleave(format), format->width, format->height,
                                  gp_page_layers(format)};
    char letters[PARTS] = {'1', '1', '1', '1'}; /* for a part that has no dimension */
    int at = shape->rank, rows_leading = 0;
    for (int part = 0; part < PARTS; part++) {
        if (sizes[part] == 1)
            continue;
        if (at == 0 || shape->sizes[--at] != sizes[part])
            return false;
        letters[part] = shape->letters[at];
    }
    /* Unless told otherwise, tifffile stores three or four slices as the colours of a page. */
    char samples = letters[format->planar ? LAYERS : SAMPLES];
    if (axis_of(samples) != GP_UNLABELLED)
        shape->sample_axis = axis_of(samples);
    shape->leading = at;
    shape->pages = 1;
    for (int i = 0; i < at; i++) {
        shape->pages = gp_page_product(shape->pages, shape->sizes[i]);
        rows_leading += shape->letters[i] == 'Y';
        if (shape->letters[i] == 'X')
            return false;
    }
    shape->column_axis = axis_of(letters[COLUMNS]);
    shape->turned = rows_leading || (letters[ROWS] == 'X' && shape->column_axis != GP_UNLABELLED);
    return !shape->turned || (rows_leading <= 1 && strchr("X1", letters[ROWS]) &&
                              !strchr("XY", letters[COLUMNS]) && !strchr("XY", samples));
}

/* Old versions set no flag when they wrote one directory for many pages. */
static bool has_one_directory(const gp_reading *reading, const array_shape *shape, int first) {
    const gp_stored_page *page = reading->full_pages[first];
    if (shape->pages == 1 || !page->flat)
        return false;
    return shape->truncated || (first + 1 == reading->full_count && gp_page_is_followed(page));
}

/* Returns how many directories the array at page `first` has; 0 if it disagrees with them. */
static int count_directories(gp_reading *reading, array_shape *shape, int first) {
    const gp_stored_page *page = reading->full_pages[first];
    if (!shape->sound)
        gp_reading_disagrees(reading, "tifffile's description %s page %d",
                             first ? "does not cover" : "is broken in", page->number);
    /* `axes` orders the pages as they are stored, so it does not go with turning them. */
    else if (!fit(shape, page->format) || (shape->turned && reading->renames))
        gp_reading_disagrees(reading,
                             "the shape in tifffile's description does not end with that "
                             "of page %d, which is %s",
                             page->number, gp_page_label(page->format).text);
    else if (has_one_directory(reading, shape, first))
        return 1;
    return reading->found.disagreement ? 0 : (int)GP_MIN(shape->pages, reading->full_count - first);
}

static bool names_no_axis(const array_shape *shape) {
    for (int i = 0; i < shape->rank; i++)
        if (shape->letters[i] != 'Q')
            return false;
    return true;
}

/* Programs that crop or append keep the old description. If it names no axis and covers at most one
 * run of pages, nothing is lost by ignoring it. `before` is the array before the one that failed.
 */
static bool can_be_ignored(const array_shape *failed, const array_shape *before, int array_count) {
    return names_no_axis(failed) && array_count <= 1 &&
           (before->leading == 0 ||
            (before->leading == 1 && axis_of(before->letters[0]) == GP_UNLABELLED));
}

/* Lists no arrays if the description is to be ignored. */
static bool survey_arrays(gp_reading *reading, saved_arrays *arrays, gp_error *error) {
    uint64_t description_bytes = 0;
    array_shape shape = {0}, before = {0};
    arrays->page_by_page = true;
    for (int first = 0, directories; first < reading->full_count; first += directories) {
        const gp_stored_page *page = reading->full_pages[first];
        if (!read_shape(reading, page, &shape, NULL, &description_bytes, error))
            return false;
        directories = count_directories(reading, &shape, first);
        if (directories == 0)
            break;
        arrays->at = gp_region_grow(&reading->survey.region, arrays->at, (size_t)arrays->count,
                                    sizeof *arrays->at);
        if (!arrays->at)
            return gp_fail_memory(error);
        arrays->at[arrays->count++] = (struct saved_array){first, directories};
        arrays->page_by_page &=
            shape.pages == 1 && gp_pages_alike(page->format, reading->full_pages[0]->format);
        before = shape;
    }
    if (reading->found.disagreement && can_be_ignored(&shape, &before, arrays->count)) {
        gp_log_say(reading->log, GP_LOG_WARNING,
                   "%s: %s; taking the pages as slices, unless `axes` says otherwise",
                   reading->file->path, reading->found.disagreement);
        reading->found.disagreement = NULL;
        arrays->count = 0;
    }
    return true;
}

/* Gives the series an array's pages and dimensions, and with `calibrated` its calibration. */
static bool take(gp_reading *reading, struct saved_array array, bool calibrated, gp_series *series,
                 gp_error *error) {
    const gp_stored_page *page = reading->full_pages[array.first];
    array_shape shape;
    if (!read_shape(reading, page, &shape, calibrated ? &series->calibration : NULL, &(uint64_t){0},
                    error))
        return false;
    if (!shape.sound || !fit(&shape, page->format))
        return gp_reading_disagrees(reading, "the file changed while it was being read");
    for (int i = 0; i < shape.leading; i++)
        gp_series_add(series, shape.letters[i] == 'Y' ? GP_Y : axis_of(shape.letters[i]),
                      shape.sizes[i]);
    series->sample_axis = shape.sample_axis;
    series->turned = shape.turned;
    series->column_axis = shape.column_axis;
    if (has_one_directory(reading, &shape, array.first))
        return gp_series_repeat(reading, series, page, shape.pages, error);
    gp_series_take(reading, series, array.first, array.directories, shape.pages,
                   "tifffile's description");
    return true;
}

static bool have_same_dimensions(const gp_series *a, const gp_series *b) {
    return a->dimension_count == b->dimension_count &&
           memcmp(a->dimensions, b->dimensions,
                  (size_t)a->dimension_count * sizeof *a->dimensions) == 0;
}

static bool append_pages(gp_reading *reading, const gp_series *part, gp_series *all,
                         gp_error *error) {
    if (part->page_count > GP_MOST_PAGES - all->page_count)
        return gp_series_reserve(reading, all, GP_MOST_PAGES + 1, error); /* fails */
    for (int i = 0; i < part->page_count; i++) {
        all->pages =
            gp_region_grow(reading->region, all->pages, (size_t)all->page_count, sizeof(void *));
        if (!all->pages)
            return gp_fail_memory(error);
        all->pages[all->page_count++] = part->pages[i];
    }
    return true;
}

/* A loop that appends to a file makes each array a series, which is seldom what was meant. This
 * makes one series of all that are like `series`, which is the first. */
static bool take_all(gp_reading *reading, const saved_arrays *arrays, gp_series *series,
                     gp_error *error) {
    gp_series first = *series;
    bool same_dimensions = true;
    int taken = 0;
    series->pages = NULL;
    series->page_count = series->dimension_count = 0;
    for (int i = 0; i < arrays->count; i++) {
        gp_series part = {0};
        if (!take(reading, arrays->at[i], false, &part, error))
            return false;
        if (!part.pages || !first.pages) /* a disagreement */
            return true;
        if (!gp_pages_alike(part.pages[0]->format, first.pages[0]->format) ||
            part.sample_axis != first.sample_axis || part.turned)
            continue;
        same_dimensions &= have_same_dimensions(&part, &first);
        taken++;
        if (!append_pages(reading, &part, series, error))
            return false;
    }
    gp_series_add(series, GP_UNLABELLED, same_dimensions ? taken : series->page_count);
    for (int i = 0; same_dimensions && i < first.dimension_count; i++)
        gp_series_add(series, first.dimensions[i].axis, first.dimensions[i].size);
    if (taken < arrays->count)
        gp_log_say(reading->log, GP_LOG_WARNING,
                   "%s: taking the %d of its %d arrays whose pages are %s; choose another with "
                   "`series`",
                   reading->file->path, taken, arrays->count,
                   gp_page_label(first.pages[0]->format).text);
    series->count = 1;
    return true;
}

static bool read_tifffile(gp_reading *reading, gp_series *series, gp_error *error) {
    saved_arrays *arrays = reading->survey.tifffile;
    if (!arrays || reading->survey.spoilt) {
        arrays = reading->survey.tifffile = GP_NEW(&reading->survey.region, saved_arrays, 1);
        if (!arrays)
            return gp_fail_memory(error);
        if (!survey_arrays(reading, arrays, error))
            return false;
    }
    if (reading->found.disagreement || arrays->count == 0)
        return read_shape(reading, reading->full_pages[0], &(array_shape){0}, &series->calibration,
                          &(uint64_t){0}, error);
    series->count = arrays->count;
    series->is_level = gp_level_is_flagged;
    reading->found.hint = arrays->page_by_page
                              ? " of one page each (`axes: z` or `axes: t` makes them one stack)"
                              : NULL;
    if (reading->wanted >= arrays->count)
        return true;
    if (!take(reading, arrays->at[reading->wanted], true, series, error))
        return false;
    bool wants_all = reading->options->axes && !reading->chosen && arrays->count > 1;
    return !wants_all || series->turned || reading->found.disagreement ||
           take_all(reading, arrays, series, error);
}

const gp_dialect gp_dialect_tifffile = {"tifffile TIFF", recognises, read_tifffile};
