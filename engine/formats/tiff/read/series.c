#include "engine/formats/tiff/read/dialect.h"

#include <string.h>
#include <tiff.h>

/* The first that recognises a file reads it. Micro-Manager, for one, writes three at once. */
static const gp_dialect *const dialects[] = {
    &gp_dialect_ome,      &gp_dialect_micromanager, &gp_dialect_ndtiff,     &gp_dialect_imagej,
    &gp_dialect_tifffile, &gp_dialect_lsm,          &gp_dialect_metaseries, &gp_dialect_stk,
    &gp_dialect_svs,      &gp_dialect_scanimage,    &gp_dialect_plain,
};

static bool open_companion(gp_reading *reading, const char *path, gp_error *error) {
    reading->descriptions[0] = gp_catalog_text(reading->catalog, path, &reading->scratch, error);
    if (!reading->descriptions[0])
        return false;
    reading->indexed = gp_catalog_find(reading->catalog, path);
    reading->file = &reading->indexed->file;
    return true;
}

static bool list_full_pages(gp_reading *reading, gp_error *error) {
    const gp_indexed_file *indexed = reading->indexed;
    reading->full_pages =
        gp_region_array(&reading->catalog->region, (size_t)indexed->page_count, sizeof(void *));
    if (!reading->full_pages)
        return gp_fail_memory(error);
    for (int i = 0; i < indexed->page_count; i++)
        if (!indexed->pages[i].format->reduced)
            reading->full_pages[reading->full_count++] = &indexed->pages[i];
    if (reading->full_count)
        return true;
    gp_log_say(
        reading->log, GP_LOG_WARNING,
        "%s: every page is flagged as a thumbnail or pyramid level; reading them as they are",
        reading->file->path);
    for (int i = 0; i < indexed->page_count; i++)
        reading->full_pages[reading->full_count++] = &indexed->pages[i];
    return true;
}

static bool open_tiff(gp_reading *reading, const char *path, gp_error *error) {
    reading->indexed = gp_catalog_tiff(reading->catalog, path, error);
    if (!reading->indexed)
        return false;
    const gp_stored_page *first = reading->indexed->pages;
    const gp_infile *file = reading->file = first->file;
    size_t length = (size_t)GP_MIN(file->size, sizeof reading->head);
    const uint8_t *head = gp_infile_peek(file, 0, length, "its header", error);
    if (!head)
        return gp_reading_blame(reading, error);
    memcpy(reading->head, head, length);
    if (!gp_ifd_read(file, first->directory, &reading->first, error))
        return gp_page_blame(first, error);
    for (int i = 0; i < 2; i++) {
        reading->descriptions[i] =
            gp_ifd_text(&reading->first, GP_FIELD_DESCRIPTION + i, &reading->scratch, error);
        if (!reading->descriptions[i])
            return gp_page_blame(first, error);
    }
    return list_full_pages(reading, error);
}

/* Pages of another size or type contradict the metadata as much as a wrong count does. */
static void check_likeness(gp_reading *reading, const gp_series *series) {
    for (int i = 1; series->pages && i < series->page_count && !reading->disagreement; i++) {
        const gp_stored_page *first = series->pages[0], *page = series->pages[i];
        if (page->format != first->format && !gp_pages_alike(page->format, first->format))
            gp_reading_disagrees(reading,
                                 "the metadata describes one stack, but page %d%s%s is %s where "
                                 "page %d is %s",
                                 page->number, page->file == reading->file ? "" : " of ",
                                 page->file == reading->file ? "" : page->file->path,
                                 gp_page_label(page->format).text, first->number,
                                 gp_page_label(first->format).text);
    }
}

static bool settle_disagreement(gp_reading *reading, gp_series *series, gp_error *error) {
    const char *path = reading->file->path;
    if (!reading->full_count)
        return gp_fail(error, GP_FAILED, "%s: %s", path, reading->disagreement);
    if (!reading->renamed)
        return gp_fail(error, GP_FAILED,
                       "%s: %s; if the file is whole, load it with `axes` (`axes: z`, say) to take "
                       "its pages as they come",
                       path, reading->disagreement);
    gp_log_say(reading->log, GP_LOG_WARNING, "%s: %s; taking the pages as `axes` says", path,
               reading->disagreement);
    *series = (gp_series){.format = series->format,
                          .count = 1,
                          .sample_axis = GP_C,
                          .rgb = true,
                          .calibration = series->calibration};
    return true;
}

static bool check_choice(const gp_reading *reading, const gp_series *series, gp_error *error) {
    const char *path = reading->file->path;
    if (reading->wanted >= series->count)
        return gp_fail(error, GP_INVALID,
                       "%s: there is no series %d: the file holds %d, and they count from 0", path,
                       reading->wanted, series->count);
    if (series->count > 1 && !reading->chosen)
        gp_log_say(reading->log, GP_LOG_WARNING,
                   "%s: the file holds %d series%s; reading series %d. Choose one with `series`, "
                   "or take each in turn with `series: \"{pos}\"`",
                   path, series->count, reading->hint ? reading->hint : "", reading->wanted);
    return true;
}

static bool check_pages(gp_series *series, gp_error *error) {
    const gp_page_format *checked = NULL;
    for (int i = 0; i < series->page_count; i++) {
        const gp_page_format *format = series->pages[i]->format;
        if (format == checked)
            continue;
        if (!gp_page_supported(format, error))
            return gp_page_blame(series->pages[i], error);
        bool made_rgb = format->subsampled || (format->photometric == PHOTOMETRIC_YCBCR &&
                                               format->compression == COMPRESSION_JPEG);
        series->rgb &= format->samples == 3 && (format->photometric == PHOTOMETRIC_RGB || made_rgb);
        checked = format;
    }
    return true;
}

/* Outside these bounds a step is rubbish, and could overflow what is computed from it. */
static double plausible(double step) {
    return step >= 1e-15 && step <= 1e15 ? step : 0;
}

static void tidy(gp_calibration *calibration) {
    calibration->x_um = plausible(calibration->x_um);
    calibration->y_um = plausible(calibration->y_um);
    calibration->z_um = plausible(calibration->z_um);
    calibration->frame_s = plausible(calibration->frame_s);
}

static bool apply(const gp_dialect *dialect, gp_reading *reading, gp_series *series,
                  gp_error *error) {
    *series = (gp_series){.format = dialect->name, .count = 1, .sample_axis = GP_C, .rgb = true};
    reading->disagreement = NULL;
    reading->declined = false;
    if (!dialect->read(reading, series, error))
        return false;
    check_likeness(reading, series);
    return true;
}

static bool describe(gp_reading *reading, gp_series *series, gp_error *error) {
    const gp_dialect *const *dialect = dialects;
    while (!(*dialect)->recognises(reading))
        dialect++;
    if (!reading->full_count && *dialect != &gp_dialect_ome)
        return gp_fail(error, GP_FAILED, "%s: neither a TIFF file nor OME-XML",
                       reading->file->path);
    if (!apply(*dialect, reading, series, error))
        return false;
    for (const gp_dialect *const *later = dialect + 1;
         reading->declined && *later != &gp_dialect_plain; later++)
        if ((*later)->recognises(reading) && !apply(*later, reading, series, error))
            return false;
    /* Scripts copy an input's description to their result, and tifffile then adds a true one. */
    if (reading->disagreement && *dialect != &gp_dialect_tifffile &&
        gp_dialect_tifffile.recognises(reading)) {
        gp_log_say(reading->log, GP_LOG_WARNING, "%s: %s; going by tifffile's description instead",
                   reading->file->path, reading->disagreement);
        if (!apply(&gp_dialect_tifffile, reading, series, error))
            return false;
    }
    if (reading->disagreement && !settle_disagreement(reading, series, error))
        return false;
    bool left_to_us = !series->pages && (series->count == 1 || reading->wanted < series->count);
    if (left_to_us && !gp_plain_pages(reading, series, error))
        return false;
    tidy(&series->calibration);
    return check_choice(reading, series, error) && check_pages(series, error);
}

bool gp_series_read(gp_catalog *catalog, const char *path, const gp_read_options *options,
                    bool alone, const gp_log *log, gp_series *series, gp_error *error) {
    gp_reading reading = {.catalog = catalog,
                          .log = log,
                          .descriptions = {"", ""},
                          .wanted = GP_MAX(options->series, 0),
                          .chosen = options->series >= 0,
                          .renamed = options->axes != NULL,
                          .alone = alone};
    bool ok = gp_is_companion(path) ? open_companion(&reading, path, error)
                                    : open_tiff(&reading, path, error);
    ok = ok && describe(&reading, series, error);
    gp_region_free(&reading.scratch);
    return ok;
}
