#include "engine/formats/read/dialect.h"

#include <string.h>
#include <tiff.h>

/* The first that recognises a file reads it. Micro-Manager, for one, writes three at once. */
static const gp_dialect *const dialects[] = {
    &gp_dialect_ome,      &gp_dialect_micromanager, &gp_dialect_ndtiff,     &gp_dialect_imagej,
    &gp_dialect_tifffile, &gp_dialect_lsm,          &gp_dialect_metaseries, &gp_dialect_stk,
    &gp_dialect_svs,      &gp_dialect_scanimage,    &gp_dialect_plain,
};

static bool open_companion(gp_source *source, const char *path, gp_error *error) {
    source->descriptions[0] = gp_catalog_text(source->catalog, path, &source->scratch, error);
    if (!source->descriptions[0])
        return false;
    source->indexed = gp_catalog_find(source->catalog, path);
    source->file = &source->indexed->file;
    return true;
}

static bool list_full_pages(gp_source *source, gp_error *error) {
    const gp_indexed_file *indexed = source->indexed;
    source->full_pages =
        gp_region_array(&source->catalog->region, (size_t)indexed->page_count, sizeof(void *));
    if (!source->full_pages)
        return gp_fail_memory(error);
    for (int i = 0; i < indexed->page_count; i++)
        if (!indexed->pages[i].format->reduced)
            source->full_pages[source->full_count++] = &indexed->pages[i];
    if (source->full_count)
        return true;
    gp_log_say(
        source->log, GP_LOG_WARNING,
        "%s: every page is flagged as a thumbnail or pyramid level; reading them as they are",
        source->file->path);
    for (int i = 0; i < indexed->page_count; i++)
        source->full_pages[source->full_count++] = &indexed->pages[i];
    return true;
}

static bool open_tiff(gp_source *source, const char *path, gp_error *error) {
    source->indexed = gp_catalog_tiff(source->catalog, path, error);
    if (!source->indexed)
        return false;
    const gp_stored_page *first = source->indexed->pages;
    const gp_infile *file = source->file = first->file;
    size_t length = (size_t)GP_MIN(file->size, sizeof source->head);
    const uint8_t *head = gp_infile_peek(file, 0, length, "its header", error);
    if (!head)
        return gp_source_blame(source, error);
    memcpy(source->head, head, length);
    if (!gp_ifd_read(file, first->directory, &source->first, error))
        return gp_page_blame(first, error);
    for (int i = 0; i < 2; i++) {
        source->descriptions[i] =
            gp_ifd_text(&source->first, GP_FIELD_DESCRIPTION + i, &source->scratch, error);
        if (!source->descriptions[i])
            return gp_page_blame(first, error);
    }
    return list_full_pages(source, error);
}

/* Pages of another size or type contradict the metadata as much as a wrong count does. */
static void check_likeness(gp_source *source, const gp_series *series) {
    for (int i = 1; series->pages && i < series->page_count && !source->disagreement; i++) {
        const gp_stored_page *first = series->pages[0], *page = series->pages[i];
        if (page->format != first->format && !gp_pages_alike(page->format, first->format))
            gp_source_disagrees(source,
                                "the metadata describes one stack, but page %d%s%s is %s where "
                                "page %d is %s",
                                page->number, page->file == source->file ? "" : " of ",
                                page->file == source->file ? "" : page->file->path,
                                gp_page_label(page->format).text, first->number,
                                gp_page_label(first->format).text);
    }
}

static bool settle_disagreement(gp_source *source, gp_series *series, gp_error *error) {
    const char *path = source->file->path;
    if (!source->full_count)
        return gp_fail(error, GP_FAILED, "%s: %s", path, source->disagreement);
    if (!source->renamed)
        return gp_fail(error, GP_FAILED,
                       "%s: %s; if the file is whole, load it with `axes` (`axes: z`, say) to take "
                       "its pages as they come",
                       path, source->disagreement);
    gp_log_say(source->log, GP_LOG_WARNING, "%s: %s; taking the pages as `axes` says", path,
               source->disagreement);
    *series = (gp_series){.format = series->format,
                          .count = 1,
                          .sample_axis = GP_C,
                          .rgb = true,
                          .calibration = series->calibration};
    return true;
}

static bool check_choice(const gp_source *source, const gp_series *series, gp_error *error) {
    const char *path = source->file->path;
    if (source->wanted >= series->count)
        return gp_fail(error, GP_INVALID,
                       "%s: there is no series %d: the file holds %d, and they count from 0", path,
                       source->wanted, series->count);
    if (series->count > 1 && !source->chosen)
        gp_log_say(source->log, GP_LOG_WARNING,
                   "%s: the file holds %d series%s; reading series %d. Choose one with `series`, "
                   "or take each in turn with `series: \"{pos}\"`",
                   path, series->count, source->hint ? source->hint : "", source->wanted);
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

static bool apply(const gp_dialect *dialect, gp_source *source, gp_series *series,
                  gp_error *error) {
    *series = (gp_series){.format = dialect->name, .count = 1, .sample_axis = GP_C, .rgb = true};
    source->disagreement = NULL;
    source->declined = false;
    if (!dialect->read(source, series, error))
        return false;
    check_likeness(source, series);
    return true;
}

static bool describe(gp_source *source, gp_series *series, gp_error *error) {
    const gp_dialect *const *dialect = dialects;
    while (!(*dialect)->recognises(source))
        dialect++;
    if (!source->full_count && *dialect != &gp_dialect_ome)
        return gp_fail(error, GP_FAILED, "%s: neither a TIFF file nor OME-XML", source->file->path);
    if (!apply(*dialect, source, series, error))
        return false;
    for (const gp_dialect *const *later = dialect + 1;
         source->declined && *later != &gp_dialect_plain; later++)
        if ((*later)->recognises(source) && !apply(*later, source, series, error))
            return false;
    /* Scripts copy an input's description to their result, and tifffile then adds a true one. */
    if (source->disagreement && *dialect != &gp_dialect_tifffile &&
        gp_dialect_tifffile.recognises(source)) {
        gp_log_say(source->log, GP_LOG_WARNING, "%s: %s; going by tifffile's description instead",
                   source->file->path, source->disagreement);
        if (!apply(&gp_dialect_tifffile, source, series, error))
            return false;
    }
    if (source->disagreement && !settle_disagreement(source, series, error))
        return false;
    bool left_to_us = !series->pages && (series->count == 1 || source->wanted < series->count);
    if (left_to_us && !gp_plain_pages(source, series, error))
        return false;
    tidy(&series->calibration);
    return check_choice(source, series, error) && check_pages(series, error);
}

bool gp_series_read(gp_catalog *catalog, const char *path, const gp_read_options *options,
                    bool alone, const gp_log *log, gp_series *series, gp_error *error) {
    gp_source source = {.catalog = catalog,
                        .log = log,
                        .descriptions = {"", ""},
                        .wanted = GP_MAX(options->series, 0),
                        .chosen = options->series >= 0,
                        .renamed = options->axes != NULL,
                        .alone = alone};
    bool ok = gp_is_companion(path) ? open_companion(&source, path, error)
                                    : open_tiff(&source, path, error);
    ok = ok && describe(&source, series, error);
    gp_region_free(&source.scratch);
    return ok;
}
