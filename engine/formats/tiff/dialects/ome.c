/* OME-TIFF: an XML document lists images, and the directory, in any file, of each plane. */
#include "engine/formats/tiff/dialects/ome_model.h"

#include <inttypes.h>
#include <search.h>
#include <string.h>

/* The survey. */
typedef struct gp_ome_set {
    gp_reading *reading;
    gp_ome_model model;
    gp_ome_finder finder;
    gp_indexed_file *host;   /* the file that has the document */
    const char *opened_uuid; /* of the file that was opened, which may be another */
    bool one_file; /* all runs name the same file, and the document is in the opened TIFF file */
    void *located; /* a tree of located_file */
    bool declined; /* the document is in a file that is missing */
    const gp_ome_image **series;     /* the images of which some file is there */
    const char *const *series_names; /* NULL if none has a name */
    int series_count;
    int own_series; /* the first with a plane in the opened file; else 0 */
} ome_set;

typedef struct {
    const char *name, *uuid, *path;
} located_file;

static const char *document_of(const gp_reading *reading) {
    for (int i = 0; i < 2; i++)
        if (gp_ome_is_document(reading->descriptions[i]))
            return reading->descriptions[i];
    return NULL;
}

static bool recognises(const gp_reading *reading) {
    return document_of(reading) != NULL;
}

static bool same(const char *a, const char *b) {
    return a && b && (a == b || strcmp(a, b) == 0);
}

static bool same_file(const gp_ome_run *a, const gp_ome_run *b) {
    return (a->name == b->name || same(a->name, b->name)) &&
           (a->uuid == b->uuid || same(a->uuid, b->uuid));
}

static bool parse(ome_set *set, const char *document, gp_error *error) {
    if (gp_ome_parse(document, &set->reading->survey.region, &set->model, error))
        return true;
    if (error->status != GP_INVALID)
        return false;
    return gp_reading_disagrees(set->reading, "the OME-XML is broken (%s)", error->text);
}

static const char *load_document(ome_set *set, const char *path, gp_error *error) {
    gp_reading *reading = set->reading;
    bool is_tiff = !gp_is_companion(path);
    set->host = (is_tiff ? gp_catalog_tiff : gp_catalog_other)(reading->catalog, path, error);
    if (!set->host || !gp_survey_uses(reading, set->host, error))
        return NULL;
    if (!is_tiff)
        return gp_catalog_text(set->host, &reading->scratch, error);
    const char *text = gp_ome_document_of(&set->host->file, set->host->pages->directory, UINT64_MAX,
                                          &reading->scratch, error);
    if (!text)
        gp_page_blame(set->host->pages, error);
    return text;
}

/* A BinaryOnly file leaves the document to another. */
static bool follow_pointer(ome_set *set, gp_error *error) {
    gp_reading *reading = set->reading;
    const char *name = set->model.metadata_name, *path;
    if (!gp_ome_find(&set->finder, name, set->model.metadata_uuid, &path, error))
        return false;
    if (!path)
        return gp_survey_warn(
            reading, error,
            "%s: its axes and calibration are in %s, which is missing; reading the file by itself",
            reading->file->path, gp_quoted(name).text);
    const char *document = load_document(set, path, error);
    return document && parse(set, document, error);
}

static bool names_one_file(const gp_ome_model *model) {
    const gp_ome_run *first = NULL;
    for (int number = 0; number < model->image_count; number++) {
        const gp_ome_image *image = &model->images[number];
        for (int i = 0; i < image->run_count; i++) {
            first = first ? first : &image->runs[i];
            if (!same(first->name, image->runs[i].name) && !same_file(first, &image->runs[i]))
                return false;
        }
    }
    return true;
}

static bool find_file(ome_set *set, const gp_ome_run *run, const char **path, gp_error *error) {
    const gp_reading *reading = set->reading;
    const char *opened = reading->file->path, *slash = strrchr(opened, '/');
    bool own_name = reading->full_count && same(run->name, slash ? slash + 1 : opened);
    bool own_uuid = reading->full_count && same(run->uuid, set->opened_uuid);
    bool other_uuid = run->uuid && set->opened_uuid && !own_uuid;
    *path = set->host->file.path;
    if ((!run->name && !run->uuid) || (set->one_file && (own_name || !other_uuid)))
        return true;
    /* Some writers give all files of a set one UUID, so the name is asked first. */
    *path = opened;
    if (own_name && !other_uuid)
        return true;
    if (reading->alone && reading->full_count && !own_uuid && !set->one_file) {
        *path = "";
        return true;
    }
    if (!gp_ome_find(&set->finder, run->name, run->uuid, path, error))
        return false;
    if (!*path && (own_uuid || set->one_file))
        *path = opened;
    return true;
}

static int compare_files(const void *left, const void *right) {
    const located_file *a = left, *b = right;
    int order = strcmp(a->name, b->name);
    return order ? order : strcmp(a->uuid, b->uuid);
}

/* NULL if the run's file is missing; "" for another file, when those are left out. */
static bool locate(ome_set *set, const gp_ome_run *run, const char **path, gp_error *error) {
    located_file key = {run->name ? run->name : "", run->uuid ? run->uuid : ""};
    located_file *const *known = tfind(&key, &set->located, compare_files);
    if (!known) {
        if (!find_file(set, run, &key.path, error))
            return false;
        const located_file *kept = gp_region_copy(&set->reading->scratch, &key, sizeof key);
        known = kept ? tsearch(kept, &set->located, compare_files) : NULL;
    }
    *path = known ? (*known)->path : NULL;
    return known || gp_fail_memory(error);
}

/* Finds the file of every run. Images of a plate whose files were not copied along are no series.
 */
static bool list_series(ome_set *set, gp_error *error) {
    gp_ome_model *model = &set->model;
    set->series =
        gp_region_array(&set->reading->survey.region, (size_t)model->image_count, sizeof(void *));
    if (!set->series)
        return gp_fail_memory(error);
    bool found_own = false;
    for (int number = 0; number < model->image_count; number++) {
        const gp_ome_image *image = &model->images[number];
        bool present = false;
        for (int i = 0; i < image->run_count; i++) {
            gp_ome_run *run = &image->runs[i];
            if (run->count != 0 && !locate(set, run, &run->path, error))
                return false;
            present |= run->path != NULL;
            if (!found_own && same(run->path, set->reading->file->path)) {
                found_own = true;
                set->own_series = set->series_count;
            }
        }
        if (present)
            set->series[set->series_count++] = image;
    }
    return true;
}

/* Micro-Manager gives all positions one name, or none. */
static bool name_series(ome_set *set, gp_error *error) {
    const char **names = GP_NEW(&set->reading->scratch, const char *, set->series_count);
    if (!names)
        return gp_fail_memory(error);
    bool shared = set->series_count > 1 && same(set->series[0]->name, set->series[1]->name);
    for (int i = 0; i < set->series_count; i++) {
        const gp_ome_image *image = set->series[i];
        bool has_own = image->name && image->name[0] && !shared;
        names[i] = has_own || !image->stage_label ? image->name : image->stage_label;
    }
    return gp_survey_keep_names(set->reading, names, set->series_count, &set->series_names, error);
}

/* A document with no TiffData at all has its images one after another. */
static bool imply_runs(ome_set *set, gp_error *error) {
    gp_ome_model *model = &set->model;
    for (int i = 0; i < model->image_count; i++)
        if (model->images[i].run_count)
            return true;
    int64_t directory = 0;
    for (int i = 0; i < model->image_count && directory < set->host->page_count; i++) {
        gp_ome_image *image = &model->images[i];
        image->runs = GP_NEW(&set->reading->survey.region, gp_ome_run, 1);
        if (!image->runs)
            return gp_fail_memory(error);
        int32_t samples = (int32_t)set->host->pages[directory].format->samples;
        int64_t count = gp_page_product(gp_page_product(image->shape.t, image->shape.z),
                                        GP_MAX(image->shape.c / samples, 1));
        *image->runs = (gp_ome_run){.directory = (int32_t)directory, .count = -1};
        image->run_count = 1;
        directory += count;
    }
    return true;
}

typedef struct {
    const gp_ome_image *image;
    int32_t sizes[3], origin[3]; /* in pages */
    int64_t placed;              /* bounds the work, however the runs overlap */
} placement;

/* Some writers count FirstZ and its like from 1. */
static void find_origin(placement *place) {
    const gp_ome_image *image = place->image;
    for (int axis = 0; axis < 3; axis++) {
        int32_t least = INT32_MAX, most = 0;
        for (int i = 0; i < image->run_count; i++) {
            least = GP_MIN(least, image->runs[i].first[axis]);
            most = GP_MAX(most, image->runs[i].first[axis]);
        }
        place->origin[axis] = least == 1 && most == place->sizes[axis];
    }
}

/* Sizes need the first page, since SizeC counts its samples. */
static bool start_series(gp_reading *reading, placement *place, const gp_stored_page *first,
                         gp_series *series, gp_error *error) {
    const gp_page_format *format = first->format;
    gp_shape shape = place->image->shape;
    if (shape.t == 0 || shape.z == 0 || shape.c == 0)
        return gp_reading_disagrees(reading, "the OME-XML has no valid sizes or DimensionOrder");
    if ((uint32_t)shape.x != format->width || (uint32_t)shape.y != format->height)
        return gp_reading_disagrees(reading, "the OME-XML has planes of %d x %d, but page %d is %s",
                                    shape.x, shape.y, first->number, gp_page_label(format).text);
    if (shape.c % (int32_t)format->samples == 0)
        shape.c /= (int32_t)format->samples;
    int64_t count = gp_page_product(gp_page_product(shape.t, shape.z), shape.c);
    if (count > GP_MOST_PAGES)
        return gp_reading_disagrees(reading, "the OME-XML has more planes than the limit of %d",
                                    GP_MOST_PAGES);
    memcpy(place->sizes, shape.size, sizeof place->sizes);
    find_origin(place);
    for (int i = 0; i < 3; i++)
        gp_series_add(series, place->image->order[i], place->sizes[place->image->order[i]]);
    return gp_series_reserve(reading, series, count, error);
}

static bool place_run(gp_reading *reading, placement *place, const gp_ome_run *run,
                      const gp_indexed_file *file, gp_series *series) {
    int64_t at = 0;
    for (int i = 0; i < 3; i++) {
        gp_axis axis = place->image->order[i];
        int32_t index = run->first[axis] - place->origin[axis];
        if (index < 0 || index >= place->sizes[axis])
            return gp_reading_disagrees(reading, "the OME-XML has a plane at %c = %d, of %d",
                                        GP_AXIS_LETTERS[axis], index, place->sizes[axis]);
        at = at * place->sizes[axis] + index;
    }
    int64_t left = GP_MIN(run->count < 0 ? INT32_MAX : run->count, series->page_count - at);
    for (int i = run->directory; left > 0 && i < file->page_count; i++) {
        if (++place->placed > 8 * (int64_t)series->page_count + GP_IFD_BLOCK)
            return gp_reading_disagrees(reading, "the OME-XML places its planes many times over");
        if (file->pages[i].format->reduced && i > run->directory)
            continue;
        series->pages[at++] = &file->pages[i];
        left--;
    }
    return true;
}

static bool leaves_out(const gp_reading *reading, const char *path) {
    return reading->alone && reading->full_count && !same(path, reading->file->path);
}

static bool place_runs(ome_set *set, const gp_ome_image *image, gp_series *series, bool *partial,
                       gp_error *error) {
    gp_reading *reading = set->reading;
    placement place = {.image = image};
    for (int i = 0; i < image->run_count && !reading->found.disagreement; i++) {
        const gp_ome_run *run = &image->runs[i];
        const char *path = run->path;
        if (run->count == 0)
            continue;
        if (leaves_out(reading, path)) {
            *partial = true;
            continue;
        }
        if (!path) {
            gp_reading_falls_short(reading, "the OME-XML has planes in %s, which is missing",
                                   gp_quoted(run->name ? run->name : run->uuid).text);
            continue;
        }
        const gp_indexed_file *file = gp_catalog_tiff(reading->catalog, path, error);
        if (!file)
            return false;
        if (run->directory < 0 || run->directory >= file->page_count) {
            gp_reading_falls_short(reading,
                                   "the OME-XML needs page %" PRId64 " of %s, which has %d",
                                   (int64_t)run->directory + 1, path, file->page_count);
            continue;
        }
        if (!series->pages &&
            !start_series(reading, &place, &file->pages[run->directory], series, error))
            return false;
        if (series->pages)
            place_run(reading, &place, run, file, series);
    }
    return true;
}

/* Shrinks the series to the pages that it has, which keep their axes if they fill a grid. */
static bool close_gaps(gp_reading *reading, gp_series *series, gp_error *error) {
    gp_series whole = *series;
    int64_t cells = 1;
    series->dimension_count = series->page_count = 0;
    for (int i = 0, stride = whole.page_count; i < whole.dimension_count; i++) {
        int32_t size = whole.dimensions[i].size, taken = 0;
        bool *used = GP_NEW(&reading->scratch, bool, size);
        if (!used)
            return gp_fail_memory(error);
        stride /= size;
        for (int at = 0; at < whole.page_count; at++) {
            if (whole.pages[at] && !used[at / stride % size]) {
                used[at / stride % size] = true;
                taken++;
            }
        }
        gp_series_add(series, whole.dimensions[i].axis, taken);
        cells *= taken;
        if (whole.dimensions[i].axis == GP_C && taken < size)
            series->name_count = series->color_count = 0;
    }
    for (int at = 0; at < whole.page_count; at++)
        if (whole.pages[at])
            series->pages[series->page_count++] = whole.pages[at];
    if (cells != series->page_count) {
        series->dimension_count = series->name_count = series->color_count = 0;
        gp_series_add(series, GP_UNLABELLED, series->page_count);
    }
    return true;
}

static void check_count(const ome_set *set, const gp_series *series) {
    gp_reading *reading = set->reading;
    int found = 0, alike = 0;
    for (int i = 0; i < series->page_count; i++)
        found += series->pages[i] != NULL;
    if (found < series->page_count) {
        gp_reading_falls_short(reading, "the OME-XML promises %d pages, but there are %d",
                               series->page_count, found);
        return;
    }
    reading->found.shortfall = NULL; /* what is missing was listed twice */
    if (set->model.image_count > 1 || !set->one_file)
        return;
    for (int i = 0; i < reading->full_count; i++)
        alike += gp_pages_alike(reading->full_pages[i]->format, series->pages[0]->format);
    if (alike <= found)
        return;
    if (reading->options->axes)
        gp_reading_disagrees(reading, "the OME-XML describes only %d of the %d pages", found,
                             alike);
    else
        gp_log_say(reading->log, GP_LOG_WARNING,
                   "%s: the OME-XML describes only %d of the %d pages; to take them all as they "
                   "come, load the file with `axes` (`axes: z`, say)",
                   reading->file->path, found, alike);
}

/* A Channel element may stand for all the samples of a page, which then share its name. */
static bool name_channels(gp_reading *reading, const gp_ome_image *image, gp_series *series,
                          gp_error *error) {
    int at = 0;
    while (at < series->page_count && !series->pages[at])
        at++;
    int samples = at < series->page_count ? (int)series->pages[at]->format->samples : 1;
    int repeat = (int64_t)image->channel_count * samples == image->shape.c ? samples : 1;
    for (int i = 0; i < image->channel_count; i++) {
        const struct gp_ome_channel *channel = &image->channels[i];
        for (int copy = 0; copy < repeat; copy++)
            if (!gp_series_name(reading, series, channel->name, error))
                return false;
        if (repeat == 1 && !gp_series_color(reading, series, channel->color, error))
            return false;
    }
    return true;
}

static bool read_image(ome_set *set, const gp_ome_image *image, gp_series *series,
                       gp_error *error) {
    gp_reading *reading = set->reading;
    series->calibration = image->calibration;
    if (!(image->calibration.frame_s > 0) && image->latest.t > image->earliest.t)
        series->calibration.frame_s = (image->latest.seconds - image->earliest.seconds) /
                                      (image->latest.t - image->earliest.t);
    for (gp_step_kind kind = 0; kind < GP_STEP_KINDS; kind++)
        gp_reading_unit(reading, kind, image->unknown_units[kind], 0);
    bool partial = false;
    if (!place_runs(set, image, series, &partial, error))
        return false;
    if (reading->found.disagreement)
        return true;
    if (reading->found.shortfall && (partial || !series->pages))
        return gp_reading_disagrees(reading, "%s", reading->found.shortfall);
    if (!series->pages)
        return gp_reading_disagrees(reading, "series %d has no planes in this file",
                                    reading->wanted);
    if (!partial)
        check_count(set, series);
    return name_channels(reading, image, series, error) &&
           (!partial || close_gaps(reading, series, error));
}

static bool survey_set(ome_set *set, gp_error *error) {
    gp_reading *reading = set->reading;
    if (!parse(set, document_of(reading), error))
        return false;
    set->opened_uuid = set->model.uuid;
    bool points_away =
        !reading->found.disagreement && set->model.metadata_name && !set->model.image_count;
    if (points_away && !follow_pointer(set, error))
        return false;
    set->declined = points_away && set->host == reading->indexed && reading->full_count;
    if (reading->found.disagreement || set->declined)
        return true;
    if (!imply_runs(set, error))
        return false;
    set->one_file = !points_away && reading->full_count && names_one_file(&set->model);
    bool ok = list_series(set, error);
    gp_tree_free(set->located);
    if (ok && set->series_count == 0)
        gp_reading_disagrees(reading, "the OME-XML has no image whose files are there");
    return ok && name_series(set, error);
}

static bool read_ome(gp_reading *reading, gp_series *series, gp_error *error) {
    ome_set *set = reading->survey.ome;
    if (!set) {
        set = reading->survey.ome = GP_NEW(&reading->survey.region, ome_set, 1);
        if (!set)
            return gp_fail_memory(error);
        *set = (ome_set){.reading = reading, .finder.reading = reading, .host = reading->indexed};
        if (!survey_set(set, error))
            return false;
    }
    reading->found.declined = set->declined;
    if (reading->found.disagreement || set->declined)
        return true;
    series->count = set->series_count;
    series->series_names = set->series_names;
    series->is_level = gp_level_is_flagged;
    if (!reading->chosen)
        reading->wanted = set->own_series;
    return reading->wanted >= series->count ||
           read_image(set, set->series[reading->wanted], series, error);
}

const gp_dialect gp_dialect_ome = {"OME-TIFF", recognises, read_ome};
