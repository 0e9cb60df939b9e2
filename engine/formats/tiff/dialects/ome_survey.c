#include "engine/formats/tiff/dialects/ome_survey.h"

#include <search.h>

typedef struct {
    const char *name, *uuid, *path;
} located_file;

const char *gp_ome_description(const gp_reading *reading) {
    for (int i = 0; i < 2; i++)
        if (gp_ome_is_document(reading->descriptions[i]))
            return reading->descriptions[i];
    return NULL;
}

static bool same_file(const gp_ome_run *a, const gp_ome_run *b) {
    return (a->name == b->name || gp_ome_same_text(a->name, b->name)) &&
           (a->uuid == b->uuid || gp_ome_same_text(a->uuid, b->uuid));
}

static bool parse(gp_ome_set *set, const char *document, gp_error *error) {
    if (gp_ome_parse(document, &set->reading->survey.region, &set->model, error))
        return true;
    if (error->status != GP_INVALID)
        return false;
    return gp_reading_disagrees(set->reading, "the OME-XML is broken (%s)", error->text);
}

static const char *load_document(gp_ome_set *set, const char *path, gp_error *error) {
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
static bool follow_pointer(gp_ome_set *set, gp_error *error) {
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
            if (!gp_ome_same_text(first->name, image->runs[i].name) &&
                !same_file(first, &image->runs[i]))
                return false;
        }
    }
    return true;
}

static bool find_file(gp_ome_set *set, const gp_ome_run *run, const char **path, gp_error *error) {
    const gp_reading *reading = set->reading;
    const char *opened = reading->file->path, *slash = strrchr(opened, '/');
    bool own_name = reading->full_count && gp_ome_same_text(run->name, slash ? slash + 1 : opened);
    bool own_uuid = reading->full_count && gp_ome_same_text(run->uuid, set->opened_uuid);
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
static bool locate(gp_ome_set *set, const gp_ome_run *run, const char **path, gp_error *error) {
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
static bool list_series(gp_ome_set *set, gp_error *error) {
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
            if (!found_own && gp_ome_same_text(run->path, set->reading->file->path)) {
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
static bool name_series(gp_ome_set *set, gp_error *error) {
    const char **names = GP_NEW(&set->reading->scratch, const char *, set->series_count);
    if (!names)
        return gp_fail_memory(error);
    bool shared =
        set->series_count > 1 && gp_ome_same_text(set->series[0]->name, set->series[1]->name);
    for (int i = 0; i < set->series_count; i++) {
        const gp_ome_image *image = set->series[i];
        bool has_own = image->name && image->name[0] && !shared;
        names[i] = has_own || !image->stage_label ? image->name : image->stage_label;
    }
    return gp_survey_keep_names(set->reading, names, set->series_count, &set->series_names, error);
}

/* A document with no TiffData at all has its images one after another. */
static bool imply_runs(gp_ome_set *set, gp_error *error) {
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

bool gp_ome_survey(gp_ome_set *set, gp_error *error) {
    gp_reading *reading = set->reading;
    if (!parse(set, gp_ome_description(reading), error))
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
