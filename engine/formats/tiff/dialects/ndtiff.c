/* NDTiff, from Micro-Manager and Pycro-Manager: the file NDTiff.index names the axes of every page
 * in the folder. Without it the pages are unlabelled. */
#include "engine/formats/metadata/json.h"
#include "engine/formats/metadata/unicode.h"
#include "engine/formats/tiff/dialects/micromanager.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MARK = 483729, MARK_AT = 8, NUMBERS_BYTES = 32, MOST_WORDS = 4096 };

/* Values that are words get numbers, in the order that they appear. */
typedef struct {
    const char *words[MOST_WORDS];
    int count;
} vocabulary;

typedef struct {
    gp_reading *reading;
    const uint8_t *at, *end;
    gp_mm_list list;
    vocabulary axes[GP_MM_COORDINATES];
    bool mentions_source;
} index_reader;

static bool recognises(const gp_reading *reading) {
    return gp_infile_u32(reading->file, reading->head + MARK_AT) == MARK;
}

/* -1 if there are too many, or no memory. */
static int32_t number_word(gp_reading *reading, vocabulary *known, const char *word) {
    for (int i = known->count - 1; i >= 0; i--)
        if (strcmp(known->words[i], word) == 0)
            return i;
    if (known->count == MOST_WORDS)
        return -1;
    known->words[known->count] = gp_region_text(&reading->survey.region, word, strlen(word));
    return known->words[known->count] ? known->count++ : -1;
}

/* Every axis but time, z and channel is part of the position. */
static bool read_axes(index_reader *reader, const char *json, gp_mm_entry *entry) {
    static const char *const names[] = {[GP_T] = "time", [GP_Z] = "z", [GP_C] = "channel"};
    cJSON *root = gp_json_parse(json);
    bool ok = cJSON_IsObject(root);
    for (int axis = 0; ok && axis < 3; axis++) {
        const cJSON *value = cJSON_GetObjectItemCaseSensitive(root, names[axis]);
        entry->at[axis] = cJSON_IsNumber(value) ? value->valueint : 0;
        if (cJSON_IsString(value)) {
            entry->at[axis] = number_word(reader->reading, &reader->axes[axis], value->valuestring);
            ok = entry->at[axis] >= 0;
        }
        cJSON_DeleteItemFromObjectCaseSensitive(root, names[axis]);
    }
    char *rest = ok ? cJSON_PrintUnformatted(root) : NULL;
    entry->at[GP_MM_POSITION] =
        rest ? number_word(reader->reading, &reader->axes[GP_MM_POSITION], rest) : -1;
    cJSON_free(rest);
    cJSON_Delete(root);
    return entry->at[GP_MM_POSITION] >= 0;
}

/* A string follows its length. NULL past the end. */
static const char *next_string(index_reader *reader, gp_region *region) {
    size_t left = (size_t)(reader->end - reader->at);
    uint32_t length = left >= 4 ? gp_infile_u32(reader->reading->file, reader->at) : UINT32_MAX;
    if ((uint64_t)length + 4 > left)
        return NULL;
    reader->at += 4 + (size_t)length;
    return gp_region_text(region, (const char *)reader->at - length, length);
}

static bool find_page(index_reader *reader, const char *name, gp_mm_entry *entry, gp_error *error) {
    gp_reading *reading = reader->reading;
    const char *path = gp_reading_sibling(reading, name);
    if (!path)
        return gp_fail_memory(error);
    if (!gp_catalog_find(reading->catalog, path) && access(path, F_OK) != 0)
        return gp_reading_disagrees(reading, "NDTiff.index has pages in %s, which is missing",
                                    gp_quoted(name).text);
    gp_indexed_file *indexed = gp_catalog_tiff(reading->catalog, path, error);
    if (!indexed || !gp_survey_uses(reading, indexed, error))
        return false;
    reader->mentions_source |= indexed == reading->indexed;
    entry->page = gp_mm_page_at(indexed, gp_infile_u32(reading->file, reader->at), true);
    if (!entry->page && indexed->damage)
        reader->list.count--;
    return entry->page || indexed->damage ||
           gp_reading_disagrees(reading, "entry %d of NDTiff.index is not a page of %s",
                                reader->list.count, path);
}

/* The axes in JSON, a file's name, and eight numbers, of which the first is the pixels' offset. */
static bool read_entry(index_reader *reader, gp_error *error) {
    gp_mm_entry *entry = gp_mm_append(reader->reading, &reader->list, error);
    if (!entry)
        return false;
    gp_region region = {0};
    const char *json = next_string(reader, &region);
    json = json ? gp_unicode_of(json, &region) : NULL;
    const char *name = json ? next_string(reader, &region) : NULL;
    bool ok = true;
    if (name && reader->end - reader->at >= NUMBERS_BYTES && read_axes(reader, json, entry)) {
        ok = find_page(reader, name, entry, error);
        reader->at += NUMBERS_BYTES;
    } else {
        gp_reading_disagrees(reader->reading, "entry %d of NDTiff.index is broken",
                             reader->list.count);
    }
    gp_region_free(&region);
    return ok;
}

/* Makes "position=A1" or "row=2 column=3" of a position's axes. NULL if memory runs out. */
static const char *label_of(const char *json, gp_region *region) {
    cJSON *root = gp_json_parse(json);
    const cJSON *axis;
    gp_text text = {0};
    cJSON_ArrayForEach(axis, root) {
        gp_text_printf(&text, "%s%s=", text.length ? " " : "", axis->string);
        if (cJSON_IsString(axis))
            gp_text_puts(&text, axis->valuestring);
        else
            gp_text_printf(&text, "%g", axis->valuedouble);
    }
    const char *label =
        root && !text.failed ? gp_region_text(region, text.data, text.length) : NULL;
    gp_text_free(&text);
    cJSON_Delete(root);
    return label;
}

static bool label_positions(index_reader *reader, gp_mm_list *list, gp_error *error) {
    vocabulary *positions = &reader->axes[GP_MM_POSITION];
    for (int i = 0; i < positions->count; i++) {
        positions->words[i] = label_of(positions->words[i], &reader->reading->scratch);
        if (!positions->words[i])
            return gp_fail_memory(error);
    }
    list->labels = positions->words;
    list->label_count = positions->count;
    return true;
}

static bool read_index(gp_reading *reading, const char *path, gp_mm_list *list, gp_error *error) {
    gp_indexed_file *index = gp_catalog_other(reading->catalog, path, error);
    if (!index || !gp_survey_uses(reading, index, error))
        return false;
    index_reader *reader = GP_NEW(&reading->survey.region, index_reader, 1);
    if (!reader)
        return gp_fail_memory(error);
    reader->reading = reading;
    reader->at = (const uint8_t *)gp_infile_bytes(&index->file, 0, index->file.size, "the index",
                                                  &reading->scratch, error);
    if (!reader->at)
        return gp_error_prefix(error, "%s: ", path);
    reader->end = reader->at + index->file.size;
    /* An index that was never closed ends in zeros. */
    while (!reading->found.disagreement && reader->end - reader->at >= 4 &&
           gp_infile_u32(reading->file, reader->at) != 0)
        if (!read_entry(reader, error))
            return false;
    if (!reading->found.disagreement && !reader->mentions_source)
        gp_reading_disagrees(reading, "the folder's NDTiff.index does not list this file");
    *list = reader->list;
    list->names = reader->axes[GP_C].words;
    list->name_count = reader->axes[GP_C].count;
    return label_positions(reader, list, error);
}

static bool survey_folder(gp_reading *reading, gp_error *error) {
    const char *index = gp_reading_sibling(reading, "NDTiff.index");
    if (!index)
        return gp_fail_memory(error);
    gp_mm_list list = {0};
    if (!reading->alone && access(index, F_OK) == 0 && !read_index(reading, index, &list, error))
        return false;
    /* Version 3 has a minor version number before the summary. */
    bool early = gp_infile_u32(reading->file, reading->head + 16) == GP_MM_SUMMARY_MARK;
    return gp_mm_finish_survey(reading, &list, early ? 16 : 20, error);
}

static bool read_ndtiff(gp_reading *reading, gp_series *series, gp_error *error) {
    if (!reading->survey.micromanager)
        survey_folder(reading, error);
    return gp_mm_read(reading, reading->survey.micromanager, series, error);
}

const gp_dialect gp_dialect_ndtiff = {"NDTiff", recognises, read_ndtiff};
