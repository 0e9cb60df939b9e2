/* OME-TIFF: an XML document lists images, and the directory, in any file, of each plane. */
#include "engine/formats/read/dialects/ome_model.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
    gp_source *source;
    gp_ome_model model;
    gp_ome_finder finder;
    gp_indexed_file *host;   /* the file that has the document */
    const char *opened_uuid; /* of the file that was opened, which may be another */
    bool one_file;           /* all runs name the same file, and the host has pages */
    gp_ome_run last_run;     /* runs mostly name the same file as the one before */
    const char *last_path;
    bool has_last;
} ome_set;

static const char *document_of(const gp_source *source) {
    for (int i = 0; i < 2; i++)
        if (gp_ome_is_document(source->descriptions[i]))
            return source->descriptions[i];
    return NULL;
}

static bool recognises(const gp_source *source) {
    return document_of(source) != NULL;
}

static bool same(const char *a, const char *b) {
    return a && b && (a == b || strcmp(a, b) == 0);
}

static bool same_file(const gp_ome_run *a, const gp_ome_run *b) {
    return (a->name == b->name || same(a->name, b->name)) &&
           (a->uuid == b->uuid || same(a->uuid, b->uuid));
}

static bool parse(ome_set *set, const char *document, gp_error *error) {
    if (gp_ome_parse(document, &set->source->scratch, &set->model, error))
        return true;
    if (error->status != GP_INVALID)
        return false;
    return gp_source_disagrees(set->source, "the OME-XML is broken (%s)", error->text);
}

static const char *load_document(ome_set *set, const char *path, gp_error *error) {
    gp_source *source = set->source;
    if (gp_is_companion(path)) {
        const char *text = gp_catalog_text(source->catalog, path, &source->scratch, error);
        set->host = gp_catalog_find(source->catalog, path);
        return text;
    }
    set->host = gp_catalog_tiff(source->catalog, path, error);
    if (!set->host)
        return NULL;
    const char *text = gp_ome_document_of(&set->host->file, set->host->pages->directory, UINT64_MAX,
                                          &source->scratch, error);
    if (!text)
        gp_page_blame(set->host->pages, error);
    return text;
}

/* A BinaryOnly file leaves the document to another. */
static bool follow_pointer(ome_set *set, gp_error *error) {
    gp_source *source = set->source;
    const char *name = set->model.metadata_name, *path;
    if (!gp_ome_find(&set->finder, name, set->model.metadata_uuid, &path, error))
        return false;
    if (!path) {
        gp_log_say(source->log, GP_LOG_WARNING,
                   "%s: its axes and calibration are in %s, which is missing; reading its pages as "
                   "they come",
                   source->file->path, gp_quoted(name).text);
        return true;
    }
    const char *document = load_document(set, path, error);
    return document && parse(set, document, error);
}

static bool names_one_file(const gp_ome_model *model) {
    const gp_ome_run *first = NULL;
    for (const gp_ome_image *image = model->images; image < model->images + model->image_count;
         image++) {
        for (int i = 0; i < image->run_count; i++) {
            first = first ? first : &image->runs[i];
            if (!same(first->name, image->runs[i].name) && !same_file(first, &image->runs[i]))
                return false;
        }
    }
    return true;
}

/* Decides without the file system, or gives NULL. */
static const char *obvious_path(const ome_set *set, const gp_ome_run *run) {
    const char *opened = set->source->file->path, *slash = strrchr(opened, '/');
    if (set->one_file || (!run->name && !run->uuid))
        return set->host->file.path;
    if (set->source->full_count == 0)
        return NULL;
    /* Some writers give all files of a set one UUID, so the name is asked first. */
    bool unambiguous = !run->uuid || !set->opened_uuid || same(run->uuid, set->opened_uuid);
    return unambiguous && same(run->name, slash ? slash + 1 : opened) ? opened : NULL;
}

static bool locate(ome_set *set, const gp_ome_run *run, const char **path, gp_error *error) {
    if (!set->has_last || !same_file(run, &set->last_run)) {
        const char *found = obvious_path(set, run);
        if (!found && !gp_ome_find(&set->finder, run->name, run->uuid, &found, error))
            return false;
        if (!found && set->source->full_count && same(run->uuid, set->opened_uuid))
            found = set->source->file->path;
        set->last_run = *run;
        set->last_path = found;
        set->has_last = true;
    }
    *path = set->last_path;
    return true;
}

/* Images of a plate whose files were not copied along are left out. */
static bool survey(ome_set *set, const gp_ome_image *image, bool *present, bool *here,
                   gp_error *error) {
    for (int i = 0; i < image->run_count && !*here; i++) {
        const char *path;
        if (image->runs[i].count == 0)
            continue;
        if (!locate(set, &image->runs[i], &path, error))
            return false;
        *present |= path != NULL;
        *here = same(path, set->source->file->path);
    }
    return true;
}

/* With no choice made, the series is the first that has a plane in the opened file. */
static bool choose_image(ome_set *set, gp_series *series, const gp_ome_image **chosen,
                         gp_error *error) {
    gp_source *source = set->source;
    bool settled = source->chosen;
    series->count = 0;
    for (int i = 0; i < set->model.image_count; i++) {
        bool present = false, here = false;
        if (!survey(set, &set->model.images[i], &present, &here, error))
            return false;
        if (here && !settled)
            source->wanted = series->count;
        settled |= here;
        if (present && series->count++ == source->wanted)
            *chosen = &set->model.images[i];
    }
    return true;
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
        image->runs = GP_NEW(&set->source->scratch, gp_ome_run, 1);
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
static bool start_series(gp_source *source, placement *place, const gp_stored_page *first,
                         gp_series *series, gp_error *error) {
    const gp_page_format *format = first->format;
    gp_shape shape = place->image->shape;
    if (shape.t == 0 || shape.z == 0 || shape.c == 0)
        return gp_source_disagrees(source, "the OME-XML has no valid sizes or DimensionOrder");
    if ((uint32_t)shape.x != format->width || (uint32_t)shape.y != format->height)
        return gp_source_disagrees(source, "the OME-XML has planes of %d x %d, but page %d is %s",
                                   shape.x, shape.y, first->number, gp_page_label(format).text);
    if (shape.c % (int32_t)format->samples == 0)
        shape.c /= (int32_t)format->samples;
    int64_t count = gp_page_product(gp_page_product(shape.t, shape.z), shape.c);
    if (count > GP_MOST_PAGES)
        return gp_source_disagrees(source, "the OME-XML has more planes than the limit of %d",
                                   GP_MOST_PAGES);
    memcpy(place->sizes, shape.size, sizeof place->sizes);
    find_origin(place);
    for (int i = 0; i < 3; i++)
        gp_series_add(series, place->image->order[i], place->sizes[place->image->order[i]]);
    return gp_series_reserve(source, series, count, error);
}

static bool place_run(gp_source *source, placement *place, const gp_ome_run *run,
                      const gp_indexed_file *file, gp_series *series) {
    int64_t at = 0;
    for (int i = 0; i < 3; i++) {
        gp_axis axis = place->image->order[i];
        int32_t index = run->first[axis] - place->origin[axis];
        if (index < 0 || index >= place->sizes[axis])
            return gp_source_disagrees(source, "the OME-XML has a plane at %c = %d, of %d",
                                       GP_AXIS_LETTERS[axis], index, place->sizes[axis]);
        at = at * place->sizes[axis] + index;
    }
    int64_t left = GP_MIN(run->count < 0 ? INT32_MAX : run->count, series->page_count - at);
    for (int i = run->directory; left > 0 && i < file->page_count; i++) {
        if (++place->placed > 8 * (int64_t)series->page_count + GP_IFD_BLOCK)
            return gp_source_disagrees(source, "the OME-XML places its planes many times over");
        if (file->pages[i].format->reduced && i > run->directory)
            continue;
        series->pages[at++] = &file->pages[i];
        left--;
    }
    return true;
}

static bool place_runs(ome_set *set, const gp_ome_image *image, gp_series *series,
                       gp_error *error) {
    gp_source *source = set->source;
    placement place = {.image = image};
    for (int i = 0; i < image->run_count && !source->disagreement; i++) {
        const gp_ome_run *run = &image->runs[i];
        const char *path;
        if (run->count == 0)
            continue;
        if (!locate(set, run, &path, error))
            return false;
        if (source->alone && !same(path, source->file->path)) {
            series->pages = NULL;
            series->count = 1;
            return true;
        }
        if (!path)
            return gp_source_disagrees(source, "the OME-XML has planes in %s, which is missing",
                                       gp_quoted(run->name ? run->name : run->uuid).text);
        const gp_indexed_file *file = gp_catalog_tiff(source->catalog, path, error);
        if (!file)
            return false;
        if (run->directory < 0 || run->directory >= file->page_count)
            return gp_source_disagrees(source,
                                       "the OME-XML needs page %" PRId64 " of %s, which has %d",
                                       (int64_t)run->directory + 1, path, file->page_count);
        if (!series->pages &&
            !start_series(source, &place, &file->pages[run->directory], series, error))
            return false;
        if (series->pages)
            place_run(source, &place, run, file, series);
    }
    return true;
}

static void check_count(const ome_set *set, const gp_series *series) {
    gp_source *source = set->source;
    int found = 0, alike = 0;
    for (int i = 0; i < series->page_count; i++)
        found += series->pages[i] != NULL;
    if (found < series->page_count) {
        gp_source_disagrees(source, "the OME-XML promises %d pages, but there are %d",
                            series->page_count, found);
        return;
    }
    if (set->model.image_count > 1 || !set->one_file)
        return;
    for (int i = 0; i < source->full_count; i++)
        alike += gp_pages_alike(source->full_pages[i]->format, series->pages[0]->format);
    if (alike <= found)
        return;
    if (source->renamed)
        gp_source_disagrees(source, "the OME-XML describes only %d of the %d pages", found, alike);
    else
        gp_log_say(source->log, GP_LOG_WARNING,
                   "%s: the OME-XML describes only %d of the %d pages; to take them all as they "
                   "come, load the file with `axes` (`axes: z`, say)",
                   source->file->path, found, alike);
}

/* A Channel element may stand for all the samples of a page, which then share its name. */
static bool name_channels(gp_source *source, const gp_ome_image *image, gp_series *series,
                          gp_error *error) {
    int samples = (int)series->pages[0]->format->samples;
    int repeat = (int64_t)image->name_count * samples == image->shape.c ? samples : 1;
    for (int i = 0; i < image->name_count; i++)
        for (int copy = 0; copy < repeat; copy++)
            if (!gp_series_name(source, series, image->names[i], strlen(image->names[i]), error))
                return false;
    return true;
}

static bool read_image(ome_set *set, const gp_ome_image *image, gp_series *series,
                       gp_error *error) {
    gp_source *source = set->source;
    series->calibration = image->calibration;
    if (!(image->calibration.frame_s > 0) && image->latest.t > image->earliest.t)
        series->calibration.frame_s = (image->latest.seconds - image->earliest.seconds) /
                                      (image->latest.t - image->earliest.t);
    if (!place_runs(set, image, series, error))
        return false;
    if (series->pages && !source->disagreement)
        check_count(set, series);
    return !series->pages || source->disagreement || name_channels(source, image, series, error);
}

static bool read_ome(gp_source *source, gp_series *series, gp_error *error) {
    ome_set set = {.source = source, .finder.source = source, .host = source->indexed};
    if (!parse(&set, document_of(source), error))
        return false;
    set.opened_uuid = set.model.uuid;
    bool points_away = !source->disagreement && set.model.metadata_name && !set.model.image_count;
    if (points_away && !follow_pointer(&set, error))
        return false;
    if (source->disagreement || (points_away && set.host == source->indexed && source->full_count))
        return true;
    if (!imply_runs(&set, error))
        return false;
    set.one_file = !points_away && source->full_count && names_one_file(&set.model);
    const gp_ome_image *image = NULL;
    if (!choose_image(&set, series, &image, error))
        return false;
    if (series->count == 0)
        return gp_source_disagrees(source, "the OME-XML has no image whose files are there");
    return !image || read_image(&set, image, series, error);
}

const gp_dialect gp_dialect_ome = {"OME-TIFF", recognises, read_ome};
