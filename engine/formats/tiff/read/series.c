#include "engine/formats/tiff/read/dialect.h"

#include "engine/formats/choice.h"
#include "engine/formats/tiff/read/codec.h"
#include "engine/formats/tiff/read/frames.h"
#include "engine/formats/tiff/read/jpeg2000.h"

#include <stdlib.h>
#include <string.h>
#include <tiff.h>

/* The first that recognises a file reads it. Micro-Manager, for one, writes three at once. */
static const gp_dialect *const dialects[] = {
    &gp_dialect_ome,      &gp_dialect_micromanager, &gp_dialect_ndtiff,     &gp_dialect_imagej,
    &gp_dialect_tifffile, &gp_dialect_lsm,          &gp_dialect_metaseries, &gp_dialect_stk,
    &gp_dialect_svs,      &gp_dialect_qptiff,       &gp_dialect_fluoview,   &gp_dialect_scanimage,
    &gp_dialect_plain,
};

static bool open_companion(gp_reading *reading, const char *path, gp_error *error) {
    reading->indexed = gp_catalog_other(reading->catalog, path, error);
    if (!reading->indexed)
        return false;
    reading->file = &reading->indexed->file;
    reading->descriptions[0] = gp_catalog_text(reading->indexed, &reading->survey.region, error);
    return reading->descriptions[0] != NULL;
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
    for (int i = 0; i < indexed->page_count; i++)
        reading->full_pages[reading->full_count++] = &indexed->pages[i];
    return gp_survey_warn(
        reading, error,
        "%s: every page is flagged as a thumbnail or pyramid level; reading them as they are",
        reading->file->path);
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
            gp_ifd_text(&reading->first, GP_FIELD_DESCRIPTION + i, &reading->survey.region, error);
        if (!reading->descriptions[i])
            return gp_page_blame(first, error);
    }
    return list_full_pages(reading, error);
}

/* Pages of another size or type contradict the metadata as much as a wrong count does. */
static void check_likeness(gp_reading *reading, const gp_series *series) {
    const gp_stored_page *first = NULL;
    for (int i = 0; series->pages && i < series->page_count && !reading->found.disagreement; i++) {
        const gp_stored_page *page = series->pages[i];
        first = first ? first : page;
        if (page && page->format != first->format && !gp_pages_alike(page->format, first->format))
            gp_reading_disagrees(reading,
                                 "the metadata describes one stack, but page %d%s%s is %s where "
                                 "page %d is %s",
                                 page->number, page->file == reading->file ? "" : " of ",
                                 page->file == reading->file ? "" : page->file->path,
                                 gp_page_label(page->format).text, first->number,
                                 gp_page_label(first->format).text);
    }
}

static bool refuse(const gp_reading *reading, const char *reason, gp_error *error) {
    if (!reading->full_count)
        return gp_fail(error, GP_FAILED, "%s: %s", reading->file->path, reason);
    return gp_fail(error, GP_FAILED,
                   "%s: %s; if the file is whole, load it with `axes` (`axes: z`, say) to take its "
                   "pages as they come",
                   reading->file->path, reason);
}

/* Drops what the metadata says of the pages, if the user has named the axes. */
static bool settle_disagreement(gp_reading *reading, gp_series *series, gp_error *error) {
    if (!reading->full_count || !reading->options->axes)
        return refuse(reading, reading->found.disagreement, error);
    gp_log_say(reading->log, GP_LOG_WARNING, "%s: %s; taking the pages as `axes` says",
               reading->file->path, reading->found.disagreement);
    gp_series plain = {.format = series->format,
                       .count = 1,
                       .sample_axis = GP_C,
                       .rgb = true,
                       .calibration = series->calibration};
    if (reading->found.one_directory && reading->found.shortfall) {
        plain.pages = series->pages;
        plain.page_count = series->page_count;
        gp_series_add(&plain, GP_UNLABELLED, plain.page_count);
    }
    *series = plain;
    return true;
}

/* Keeps the whole frames if `incomplete` allows that. Otherwise it is one more disagreement. */
static bool settle_shortfall(gp_reading *reading, gp_series *series, gp_error *error) {
    const gp_read_options *options = reading->options;
    const char *shortfall = reading->found.shortfall;
    bool unlabelled = series->dimension_count && series->dimensions[0].axis == GP_UNLABELLED;
    gp_frame_count frames;
    if (!gp_frames_count(series, unlabelled ? GP_UNLABELLED : GP_T, &frames, error))
        return false;
    if (frames.whole && options->incomplete && !reading->renames) {
        gp_log_say(reading->log, GP_LOG_WARNING, "%s: %s; taking the first %d of %d frames",
                   reading->file->path, shortfall, frames.whole, frames.planned);
        return gp_frames_keep(series, frames, reading->region, error);
    }
    if (options->incomplete && !frames.whole)
        gp_reading_disagrees(reading, "%s, and not one frame is whole", shortfall);
    else
        reading->found.disagreement = shortfall;
    if (frames.whole && !options->incomplete && !(options->axes && reading->full_count)) {
        refuse(reading, shortfall, error);
        return gp_suggest_incomplete(error);
    }
    return true;
}

static bool check_choice(const gp_reading *reading, const gp_series *series, gp_error *error) {
    return gp_series_check_choice(reading->file->path, reading->wanted, reading->chosen,
                                  series->count, reading->found.hint, reading->log, error);
}

static bool decodes_to_rgb(const gp_page_format *format) {
    return format->photometric == PHOTOMETRIC_RGB || format->subsampled ||
           (format->photometric == PHOTOMETRIC_YCBCR && format->compression == COMPRESSION_JPEG) ||
           (gp_codec_of(format)->method == GP_BY_OPENJPEG && gp_jpeg2000_is_ycbcr(format));
}

static bool check_pages(gp_series *series, gp_error *error) {
    const gp_page_format *checked = NULL;
    series->rgba = series->rgb;
    for (int i = 0; series->pages && i < series->page_count; i++) {
        const gp_page_format *format = series->pages[i]->format;
        if (format == checked)
            continue;
        if (!gp_page_supported(format, error))
            return gp_page_blame(series->pages[i], error);
        series->rgb &= format->samples == 3 && decodes_to_rgb(format);
        series->rgba &= format->samples == 4 && format->photometric == PHOTOMETRIC_RGB;
        checked = format;
    }
    return true;
}

/* Says why a step is missing, unless the user has given it. */
static void warn_of_calibration(const gp_reading *reading, const gp_calibration *steps) {
    static const char *const nouns[] = {"pixel size", "Z step", "frame interval"};
    static const char *const cures[] = {"pixel_size", "z_step", "frame_interval"};
    const gp_calibration *given = &reading->options->calibration;
    const bool settled[GP_STEP_KINDS] = {given->x_um != 0 || (steps->x_um > 0 && steps->y_um > 0),
                                         given->z_um != 0 || steps->z_um > 0,
                                         given->frame_s != 0 || steps->frame_s > 0};
    for (int kind = 0; kind < GP_STEP_KINDS; kind++)
        if (!settled[kind] && reading->found.unknown_units[kind].text[0])
            gp_log_say(reading->log, GP_LOG_WARNING,
                       "%s: its %s is in the unknown unit %s, so it is left out; give `load` the "
                       "right `%s`",
                       reading->file->path, nouns[kind], reading->found.unknown_units[kind].text,
                       cures[kind]);
    if (given->x_um == 0 && reading->found.dots_per_inch)
        gp_log_say(reading->log, GP_LOG_WARNING,
                   "%s: its resolution is that of %s, %d dots per inch, %s; give `load` the right "
                   "`pixel_size`, or `pixel_size: none`",
                   reading->file->path, steps->x_um > 0 ? "a printer" : "a screen",
                   reading->found.dots_per_inch,
                   steps->x_um > 0 ? "so the pixel size that it gives is doubtful"
                                   : "so it is not taken for a pixel size");
}

static bool apply(const gp_dialect *dialect, gp_reading *reading, gp_series *series,
                  gp_error *error) {
    *series = (gp_series){.format = dialect->name, .count = 1, .sample_axis = GP_C, .rgb = true};
    reading->found = (gp_dialect_notes){0};
    if (!dialect->read(reading, series, error))
        return false;
    check_likeness(reading, series);
    return true;
}

static bool apply_dialects(gp_reading *reading, gp_series *series, gp_error *error) {
    const gp_dialect *const *dialect = dialects;
    while (!(*dialect)->recognises(reading))
        dialect++;
    if (!reading->full_count && *dialect != &gp_dialect_ome)
        return gp_fail(error, GP_FAILED, "%s: neither a TIFF file nor OME-XML",
                       reading->file->path);
    if (!apply(*dialect, reading, series, error))
        return false;
    for (const gp_dialect *const *later = dialect + 1;
         reading->found.declined && *later != &gp_dialect_plain; later++)
        if ((*later)->recognises(reading) && !apply(*later, reading, series, error))
            return false;
    /* Scripts copy an input's description to their result, and tifffile then adds a true one. */
    const char *fault =
        reading->found.disagreement ? reading->found.disagreement : reading->found.shortfall;
    if (!fault || *dialect == &gp_dialect_tifffile || !gp_dialect_tifffile.recognises(reading))
        return true;
    gp_log_say(reading->log, GP_LOG_WARNING, "%s: %s; going by tifffile's description instead",
               reading->file->path, fault);
    return apply(&gp_dialect_tifffile, reading, series, error);
}

static bool describe(gp_reading *reading, gp_series *series, gp_error *error) {
    bool ok = apply_dialects(reading, series, error);
    for (int i = 0; i < reading->survey.warning_count; i++)
        gp_log_say(reading->log, GP_LOG_WARNING, "%s", reading->survey.warnings[i]);
    if (!ok)
        return false;
    if (reading->found.disagreement)
        reading->found.shortfall = NULL;
    if (reading->found.shortfall && !settle_shortfall(reading, series, error))
        return false;
    if (reading->found.disagreement && !settle_disagreement(reading, series, error))
        return false;
    bool left_to_us = !series->pages && (series->count == 1 || reading->wanted < series->count);
    if (left_to_us && !gp_plain_pages(reading, series, error))
        return false;
    if (!check_choice(reading, series, error) || !gp_series_take_level(reading, series, error) ||
        !check_pages(series, error))
        return false;
    warn_of_calibration(reading, &series->calibration);
    return !series->turned || gp_series_turn(reading, series, error);
}

/* Sets `*opened` even if it fails. */
static bool open_reading(const gp_series_request *request, const char *path, gp_reading **opened,
                         gp_error *error) {
    gp_reading *reading = *opened = malloc(sizeof *reading);
    if (!reading)
        return gp_fail_memory(error);
    *reading = (gp_reading){.catalog = request->catalog,
                            .descriptions = {"", ""},
                            .renames = request->renames,
                            .alone = request->alone};
    return gp_is_companion(path) ? open_companion(reading, path, error)
                                 : open_tiff(reading, path, error);
}

static bool read_series(gp_reading *reading, const gp_series_request *request, gp_series *series,
                        gp_error *error) {
    reading->options = request->options;
    reading->log = request->log;
    reading->region = request->region;
    reading->wanted = GP_MAX(request->options->series, 0);
    reading->chosen = request->options->series >= 0;
    gp_catalog_consult(reading->catalog, reading->indexed);
    for (int i = 0; i < reading->survey.file_count; i++)
        gp_catalog_consult(reading->catalog, reading->survey.files[i]);
    bool ok = describe(reading, series, error);
    gp_region_free(&reading->scratch);
    return ok;
}

bool gp_series_read(const gp_series_request *request, const char *path, gp_reading **reading,
                    gp_series *series, gp_error *error) {
    bool ok = (*reading || open_reading(request, path, reading, error)) &&
              read_series(*reading, request, series, error);
    if (!ok || (*reading)->survey.spoilt) {
        gp_reading_free(*reading);
        *reading = NULL;
    }
    return ok;
}

void gp_reading_free(gp_reading *reading) {
    if (reading)
        gp_region_free(&reading->survey.region);
    free(reading);
}
