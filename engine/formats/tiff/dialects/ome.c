/* OME-TIFF: an XML document lists images, and the directory, in any file, of each plane. */
#include "engine/formats/tiff/dialects/ome_survey.h"

#include <inttypes.h>
#include <string.h>

static bool recognises(const gp_reading *reading) {
    return gp_ome_description(reading) != NULL;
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
    return reading->alone && reading->full_count && !gp_ome_same_text(path, reading->file->path);
}

static bool place_runs(gp_ome_set *set, const gp_ome_image *image, gp_series *series, bool *partial,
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

static void check_count(const gp_ome_set *set, const gp_series *series) {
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

static bool read_image(gp_ome_set *set, const gp_ome_image *image, gp_series *series,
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

static bool read_ome(gp_reading *reading, gp_series *series, gp_error *error) {
    gp_ome_set *set = reading->survey.ome;
    if (!set) {
        set = reading->survey.ome = GP_NEW(&reading->survey.region, gp_ome_set, 1);
        if (!set)
            return gp_fail_memory(error);
        *set =
            (gp_ome_set){.reading = reading, .finder.reading = reading, .host = reading->indexed};
        if (!gp_ome_survey(set, error))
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
