/* Micro-Manager stacks that lack their OME-XML: an index map gives each page's coordinates. A
 * stack that reaches 4 GiB goes on in NAME_1.tif, NAME_2.tif and so on. */
#include "engine/formats/tiff/dialects/micromanager.h"

#include "engine/formats/metadata/json.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { POINTER_MARK = 54773648, POINTER_AT = 8, MAP_MARK = 3453623, ENTRY_BYTES = 20 };
enum { SUMMARY_AT = 32 };

gp_mm_entry *gp_mm_append(gp_reading *reading, gp_mm_list *list, gp_error *error) {
    if (list->count == GP_MOST_PAGES) {
        gp_fail(error, GP_FAILED, "%s: the index lists more than the limit of %d pages",
                reading->file->path, GP_MOST_PAGES);
        return NULL;
    }
    gp_mm_entry *entries = gp_region_grow(&reading->survey.region, list->entries,
                                          (size_t)list->count, sizeof *entries);
    if (!entries) {
        gp_fail_memory(error);
        return NULL;
    }
    list->entries = entries;
    return &entries[list->count++];
}

/* A binary search, since both formats are written from front to back. */
const gp_stored_page *gp_mm_page_at(const gp_indexed_file *file, uint64_t offset, bool by_pixels) {
    for (int low = 0, high = file->page_count; low < high;) {
        int middle = low + (high - low) / 2;
        const gp_stored_page *page = &file->pages[middle];
        uint64_t own = by_pixels ? page->start : page->directory;
        if (own == offset)
            return page;
        if (own < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return NULL;
}

static int compare_entries(const void *left, const void *right) {
    const gp_mm_entry *a = left, *b = right;
    for (int i = 0; i < GP_MM_COORDINATES; i++) {
        int axis = (i + GP_MM_POSITION) % GP_MM_COORDINATES;
        if (a->at[axis] != b->at[axis])
            return a->at[axis] < b->at[axis] ? -1 : 1;
    }
    return 0;
}

/* How many entries from the first on share its coordinates up to `axis`. */
static int run_length(const gp_mm_entry *entries, int count, gp_axis axis) {
    int length = 1;
    while (length < count &&
           memcmp(entries[length].at, entries->at, (axis + 1) * sizeof *entries->at) == 0)
        length++;
    return length;
}

/* How many of the sorted entries, from the first on, repeat the slices and channels of the first
 * frame without a gap. */
static int count_in_grid(const gp_mm_entry *entries, int count, int volume, int channels) {
    for (int i = 1; i < count; i++)
        if (entries[i].at[GP_T] != entries[i - i % volume].at[GP_T] ||
            entries[i].at[GP_Z] != entries[i % volume - i % channels].at[GP_Z] ||
            entries[i].at[GP_C] != entries[i % channels].at[GP_C] ||
            compare_entries(&entries[i - 1], &entries[i]) == 0)
            return i;
    return count;
}

static bool name_channels(gp_reading *reading, const gp_mm_list *list, int channels,
                          gp_series *series, gp_error *error) {
    bool ok = true;
    for (int c = 0; reading->full_pages[0]->format->samples == 1 && c < channels; c++) {
        if (list->name_count == channels)
            ok = ok && gp_series_name(reading, series, list->names[c], error);
        if (list->color_count == channels)
            ok = ok && gp_series_color(reading, series, list->colors[c], error);
    }
    return ok;
}

bool gp_mm_read(gp_reading *reading, const gp_mm_list *list, gp_series *series, gp_error *error) {
    if (!list)
        return false;
    series->calibration = list->calibration;
    if (reading->found.disagreement)
        return true;
    if (list->count == 0)
        return name_channels(reading, list, 1, series, error);
    series->count = list->position_count;
    series->series_names = list->position_names;
    if (reading->wanted >= series->count)
        return true;
    const gp_mm_entry *entries = list->entries + list->starts[reading->wanted];
    int count = list->starts[reading->wanted + 1] - list->starts[reading->wanted];
    int volume = run_length(entries, count, GP_T), channels = run_length(entries, count, GP_Z);
    int present = volume % channels ? 0 : count_in_grid(entries, count, volume, channels);
    if (present < count || count % volume)
        gp_reading_falls_short(
            reading, "the %d pages in Micro-Manager's index do not fill whole frames of %d", count,
            volume);
    gp_series_add(series, GP_T, GP_CEIL_DIV(count, volume));
    gp_series_add(series, GP_Z, volume / channels);
    gp_series_add(series, GP_C, channels);
    if (!gp_series_reserve(reading, series, present, error))
        return false;
    for (int i = 0; i < present; i++)
        series->pages[i] = entries[i].page;
    return name_channels(reading, list, channels, series, error);
}

static bool find_positions(gp_reading *reading, gp_mm_list *list, gp_error *error) {
    const gp_mm_entry *entries = list->entries;
    list->starts = GP_NEW(&reading->survey.region, int, list->count + 1);
    if (!list->starts)
        return gp_fail_memory(error);
    if (list->count)
        qsort(list->entries, (size_t)list->count, sizeof *entries, compare_entries);
    for (int i = 0; i < list->count; i++)
        if (i == 0 || entries[i].at[GP_MM_POSITION] != entries[i - 1].at[GP_MM_POSITION])
            list->starts[list->position_count++] = i;
    list->starts[list->position_count] = list->count;
    return true;
}

static bool name_positions(gp_reading *reading, gp_mm_list *list, gp_error *error) {
    const char **names = GP_NEW(&reading->scratch, const char *, list->position_count);
    if (!names)
        return gp_fail_memory(error);
    for (int i = 0; i < list->position_count; i++) {
        int32_t position = list->entries[list->starts[i]].at[GP_MM_POSITION];
        names[i] = position >= 0 && position < list->label_count ? list->labels[position] : NULL;
    }
    return gp_survey_keep_names(reading, names, list->position_count, &list->position_names, error);
}

/* They lie in the summary. Versions differ in the list's name, and in the case of its keys. */
static bool take_labels(const cJSON *summary, gp_region *region, gp_mm_list *list) {
    const cJSON *stages = cJSON_GetObjectItem(summary, "StagePositions"), *stage;
    stages = stages ? stages : cJSON_GetObjectItem(summary, "InitialPositionList");
    list->labels = GP_NEW(region, const char *, cJSON_GetArraySize(stages));
    if (!list->labels)
        return false;
    cJSON_ArrayForEach(stage, stages) {
        list->labels[list->label_count++] =
            cJSON_GetStringValue(cJSON_GetObjectItem(stage, "label"));
    }
    return true;
}

static double pixel_size(const char *json) {
    cJSON *root = gp_json_parse(json);
    double um = fmax(gp_member_number(root, "PixelSizeUm"), gp_member_number(root, "PixelSize_um"));
    cJSON_Delete(root);
    return um;
}

/* Colours are Java's: signed numbers whose bytes are ARGB. False if memory runs out. */
static bool take_channels(const cJSON *summary, gp_region *region, gp_mm_list *list) {
    const cJSON *names = cJSON_GetObjectItemCaseSensitive(summary, "ChNames"), *item;
    const cJSON *colors = cJSON_GetObjectItemCaseSensitive(summary, "ChColors");
    list->colors = GP_NEW(region, gp_color, cJSON_GetArraySize(colors));
    if (!list->colors)
        return false;
    cJSON_ArrayForEach(item, colors) {
        list->colors[list->color_count++] =
            cJSON_IsNumber(item) ? item->valueint & 0xFFFFFF : GP_NO_COLOR;
    }
    if (list->name_count)
        return true;
    list->names = GP_NEW(region, const char *, cJSON_GetArraySize(names));
    cJSON_ArrayForEach(item, names) {
        const char *name =
            gp_region_printf(region, "%s", cJSON_IsString(item) ? item->valuestring : "");
        if (!list->names || !name)
            return false;
        list->names[list->name_count++] = name;
    }
    return true;
}

bool gp_mm_finish_survey(gp_reading *reading, gp_mm_list *list, unsigned offset, gp_error *error) {
    const gp_infile *file = reading->file;
    const char *text = "";
    if (gp_infile_u32(file, reading->head + offset) == GP_MM_SUMMARY_MARK)
        text = gp_infile_text(file, offset + 8, gp_infile_u32(file, reading->head + offset + 4),
                              "its summary", &reading->scratch, error);
    const char *of_page =
        text ? gp_ifd_text(&reading->first, GP_FIELD_MICROMANAGER, &reading->scratch, error) : NULL;
    if (!of_page)
        return gp_reading_blame(reading, error);
    cJSON *summary = gp_json_parse(text);
    gp_calibration *steps = &list->calibration;
    steps->x_um = gp_member_number(summary, "PixelSize_um");
    steps->x_um = steps->y_um = steps->x_um > 0 ? steps->x_um : pixel_size(of_page);
    steps->z_um = fabs(gp_member_number(summary, "z-step_um"));
    steps->frame_s = 1e-3 * fmax(gp_member_number(summary, "Interval_ms"),
                                 gp_member_number(summary, "WaitInterval"));
    bool ok = take_channels(summary, &reading->survey.region, list) &&
              (list->labels || take_labels(summary, &reading->scratch, list));
    ok = ok && find_positions(reading, list, error) && name_positions(reading, list, error);
    cJSON_Delete(summary);
    reading->survey.micromanager =
        ok ? gp_region_copy(&reading->survey.region, list, sizeof *list) : NULL;
    return reading->survey.micromanager || gp_fail_memory(error);
}

static bool recognises(const gp_reading *reading) {
    return gp_infile_u32(reading->file, reading->head + POINTER_AT) == POINTER_MARK &&
           gp_infile_u32(reading->file, reading->head + POINTER_AT + 4) != 0;
}

static bool find_map(const gp_infile *file, uint64_t *at, uint32_t *count, gp_error *error) {
    const uint8_t *bytes = gp_infile_peek(file, POINTER_AT, 8, "its header", error);
    if (!bytes)
        return false;
    *count = 0;
    if (gp_infile_u32(file, bytes) != POINTER_MARK)
        return true;
    *at = gp_infile_u32(file, bytes + 4);
    bytes = gp_infile_peek(file, *at, 8, "its index map", error);
    if (bytes && gp_infile_u32(file, bytes) == MAP_MARK)
        *count = gp_infile_u32(file, bytes + 4);
    *at += 8;
    return bytes != NULL;
}

/* An entry is channel, slice, frame, position and the directory's offset. Spare ones are zero. */
static bool read_map(gp_reading *reading, const gp_indexed_file *indexed, gp_mm_list *list,
                     gp_error *error) {
    const gp_infile *file = &indexed->file;
    uint64_t at = 0;
    uint32_t count, listed = 0;
    if (!find_map(file, &at, &count, error))
        return gp_error_prefix(error, "%s: ", file->path);
    for (; listed < count; listed++, at += ENTRY_BYTES) {
        const uint8_t *bytes = gp_infile_peek(file, at, ENTRY_BYTES, "its index map", error);
        if (!bytes)
            return gp_error_prefix(error, "%s: ", file->path);
        uint32_t directory = gp_infile_u32(file, bytes + 16);
        if (directory == 0)
            break;
        gp_mm_entry *entry = gp_mm_append(reading, list, error);
        if (!entry)
            return false;
        for (int i = 0; i < GP_MM_COORDINATES; i++)
            entry->at[i < 3 ? GP_C - i : i] = (int32_t)gp_infile_u32(file, bytes + 4 * i);
        entry->page = gp_mm_page_at(indexed, directory, false);
        if (!entry->page && indexed->damage) {
            list->count--;
            return true;
        }
        if (!entry->page)
            return gp_reading_disagrees(reading, "entry %u of the index map of %s is not a page",
                                        listed + 1, file->path);
    }
    if (listed != (uint32_t)indexed->page_count)
        gp_reading_disagrees(reading, "the index map of %s lists %u pages, but there are %d",
                             file->path, listed, indexed->page_count);
    return true;
}

/* A file of that name could also be another acquisition, which would start again from frame 0. */
static bool repeats_start(const gp_mm_list *list, int known) {
    for (int i = 0; i < known && known < list->count; i++)
        if (compare_entries(&list->entries[i], &list->entries[known]) == 0)
            return true;
    return false;
}

static bool read_continuations(gp_reading *reading, gp_mm_list *list, gp_error *error) {
    const char *path = reading->file->path, *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path, *ending = strstr(name, ".ome.tif");
    ending = ending ? ending : strrchr(name, '.');
    if (!ending || !strstr(name, "MMStack"))
        return true;
    for (int part = 1; !reading->found.disagreement; part++) {
        const char *next = gp_region_printf(&reading->scratch, "%.*s_%d%s", (int)(ending - path),
                                            path, part, ending);
        if (!next)
            return gp_fail_memory(error);
        if (access(next, F_OK) != 0)
            break;
        int known = list->count;
        gp_indexed_file *indexed = gp_catalog_tiff(reading->catalog, next, error);
        if (!indexed || !gp_survey_uses(reading, indexed, error) ||
            !read_map(reading, indexed, list, error))
            return false;
        if (repeats_start(list, known)) {
            list->count = known;
            break;
        }
    }
    return true;
}

static bool survey_stack(gp_reading *reading, gp_error *error) {
    gp_mm_list list = {0};
    return read_map(reading, reading->indexed, &list, error) &&
           (reading->alone || read_continuations(reading, &list, error)) &&
           gp_mm_finish_survey(reading, &list, SUMMARY_AT, error);
}

static bool read_stack(gp_reading *reading, gp_series *series, gp_error *error) {
    if (!reading->survey.micromanager)
        survey_stack(reading, error);
    return gp_mm_read(reading, reading->survey.micromanager, series, error);
}

const gp_dialect gp_dialect_micromanager = {"Micro-Manager stack", recognises, read_stack};
